// Package tunnel carries a TCP connection in one wire call, with half-closes
// and resets. The guest's relay and the link's DialPort both speak it.
//
// The callee's first Data frame is one byte that says it has connected. After
// that, Data frames hold the connection's bytes, both ways. The caller ends its
// half with CloseSend, and the callee with a Part frame. The call ends once both
// halves have, or with an error if the connection broke.
package tunnel

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// firstCopyBytes is a buffer's size until a read fills it.
	firstCopyBytes = 16 << 10
	maxCopyBytes   = 128 << 10
	// halfOpenLimit is the least time for which a half-closed connection may be
	// silent. A server that never closes would otherwise keep its rig awake.
	halfOpenLimit = 5 * time.Minute
)

var errStalled = rig.Errorf(rig.ActionFailed, "the connection was half closed, and silent for %v", halfOpenLimit)

// Duplex is a byte stream whose two directions end apart.
type Duplex interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Serve is the callee's side of a call, which it joins to conn. It closes conn.
func Serve(ctx context.Context, stream *wire.Stream, conn Duplex) error {
	if _, err := stream.Write([]byte{0}); err != nil {
		abort(conn)
		return err
	}
	return Join(ctx, callee{stream}, conn)
}

type callee struct{ *wire.Stream }

func (c callee) CloseWrite() error { return c.Send(wire.Part, []byte{0}) }

// Close leaves the call for its handler's return to end.
func (callee) Close() error { return nil }

// Join copies both ways until both have ended, and closes a and b. If either
// breaks or ctx ends it resets them, so that a cut is not taken for an end.
func Join(ctx context.Context, a, b Duplex) error {
	var moved atomic.Bool
	ended := make(chan error, 2)
	go func() { ended <- pour(a, b, &moved) }()
	go func() { ended <- pour(b, a, &moved) }()
	var err error
	var stallCheck <-chan time.Time
	for open := cap(ended); open > 0 && err == nil; {
		select {
		case err = <-ended:
			open--
			stallCheck = time.Tick(halfOpenLimit)
		case <-stallCheck:
			if !moved.Swap(false) {
				err = errStalled
			}
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		abort(a)
		abort(b)
		return err
	}
	_, _ = a.Close(), b.Close()
	return nil
}

// pour fails only if from does. A peer that has stopped reading may still have
// an answer on its way.
func pour(to, from Duplex, moved *atomic.Bool) error {
	buffer := make([]byte, firstCopyBytes)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			moved.Store(true)
			if _, err := to.Write(buffer[:n]); err != nil {
				return nil //nolint:nilerr // the other direction tells how to ended
			}
		}
		if n == len(buffer) && n < maxCopyBytes {
			buffer = make([]byte, 2*n)
		}
		if err == io.EOF { //nolint:errorlint // an error that wraps it is a cut
			_ = to.CloseWrite()
			return nil
		} else if err != nil {
			return err
		}
	}
}

func abort(conn Duplex) {
	switch conn := conn.(type) {
	case interface{ SetLinger(seconds int) error }:
		_ = conn.SetLinger(0)
	case interface{ Abort() }:
		conn.Abort()
	}
	_ = conn.Close()
}
