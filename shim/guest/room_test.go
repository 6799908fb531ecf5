package guest

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/wire"
)

func TestWaitingForRoomIsNotTheGuestsFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var room bulk.Room
		other, leave := room.Enter(t.Context())
		assert.NilError(t, bulk.Await(other, bulk.Capacity))
		time.AfterFunc(time.Hour, leave)
		c := claimFake(t, wire.Mux{"exec": answer(ExecResult{Output: Output{Stdout: make([]byte, 1<<20)}}, nil)})
		ctx, _ := room.Enter(t.Context())
		start := time.Now()
		result, err := c.Exec(ctx, short, nil)
		assert.NilError(t, err)
		assert.Assert(t, len(result.Stdout) == 1<<20 && time.Since(start) >= time.Hour)
	})
}

func TestStreamedCommandsShareWhatTheyKeep(t *testing.T) {
	const sent = 4 * wire.MaxDataBytes
	c := claimFake(t, wire.Mux{"exec": func(_ context.Context, _ []byte, stream *wire.Stream) (any, error) {
		return ExecResult{}, stream.Send(wire.Data, make([]byte, sent))
	}})
	for others, kept := range map[int64]int{0: sent, maxCapturedBytes - wire.MaxDataBytes: wire.MaxDataBytes} {
		c.captured.Store(others)
		streamed := 0
		result, err := c.Exec(t.Context(), short, func(_ wire.Channel, data []byte) error { streamed += len(data); return nil })
		assert.NilError(t, err)
		assert.Equal(t, streamed, sent)
		assert.Equal(t, len(result.Stdout), kept)
		assert.Equal(t, result.Truncated, kept < sent)
		assert.Equal(t, c.captured.Load(), others)
	}
}
