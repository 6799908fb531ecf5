package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"testing/synctest"
)

func TestGatheredWritesArriveWholeAndInOrder(t *testing.T) {
	near, far := net.Pipe()
	conn := Gather(near)
	defer conn.Close()
	source := rand.NewChaCha8([32]byte{})
	want := make([]byte, 4<<20)
	_, _ = source.Read(want)
	go func() {
		sizes := rand.New(source)
		for rest := want; len(rest) > 0; {
			n, err := conn.Write(rest[:min(len(rest), 1<<sizes.IntN(18))])
			if rest = rest[n:]; err != nil {
				return
			}
		}
	}()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(far, got); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the bytes differ, with error %v", err)
	}
}

func TestAPeerThatDoesNotReadHoldsUpWritesUntilItLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		conn, taken, ended := Gather(near), make(chan int, 1000), make(chan error)
		go func() {
			var err error
			for err == nil && len(taken) < cap(taken) {
				var n int
				n, err = conn.Write(make([]byte, 1<<10))
				taken <- n
			}
			ended <- err
		}()
		synctest.Wait()
		if held := len(taken) << 10; held < maxGathered || held > 2*maxGathered {
			t.Errorf("%d bytes wait to be written, want one or two batches", held)
		}
		_ = far.Close()
		if err := <-ended; !errors.Is(err, net.ErrClosed) {
			t.Errorf("the write ended with %v", err)
		}
	})
}
