package bulk

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
)

func TestLargeAnswersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var room Room
		start, done := time.Now(), make(chan error)
		for range 30 {
			go func() {
				ctx, leave := room.Enter(t.Context())
				_, err := Writer(ctx, io.Discard, Capacity/3).Write(make([]byte, Small+1))
				time.Sleep(time.Second)
				leave()
				done <- err
			}()
		}
		for range 30 {
			assert.NilError(t, <-done)
		}
		assert.Equal(t, time.Since(start), 10*time.Second)
		assert.Equal(t, room.held, 0)
	})
}

func TestAFullRoom(t *testing.T) {
	var room Room
	first, leave := room.Enter(t.Context())
	second, _ := room.Enter(t.Context())
	assert.NilError(t, Await(first, Capacity/2))
	assert.NilError(t, Await(second, Capacity/2))
	assert.ErrorIs(t, Await(second, Capacity), ErrFull)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	third, _ := room.Enter(cancelled)
	assert.NilError(t, Await(third, Small))
	assert.ErrorIs(t, Await(third, Small+1), context.Canceled)
	assert.ErrorIs(t, Claim(third, maxClaimed), ErrFull)
	assert.NilError(t, Claim(third, Capacity))

	leave()
	assert.NilError(t, Await(first, Capacity), "a connection may outlive the action that opened it")
	assert.Equal(t, room.held, Capacity/2+Capacity)
}

func TestCheckJSONCountsOnlyItems(t *testing.T) {
	many := strings.Repeat("0,", MaxItems-1)
	for text, refused := range map[string]bool{
		`[` + many + `0],"id":1}`: false, `[` + many + `0,0]`: true, `{"a":[[` + many + `0]]}`: true, `["` + many + `,,"]`: false,
	} {
		if got := errors.Is(CheckJSON([]byte(text)), errManyItems); got != refused {
			t.Errorf("%.20s…%s: refused = %t", text, text[len(text)-10:], got)
		}
	}
}
