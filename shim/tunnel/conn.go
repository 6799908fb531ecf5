package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// linger is how long a closed Conn's last writes have to arrive.
const linger = 30 * time.Second

var errCut = rig.Errorf(rig.ActionFailed, "the connection ended early")

// Conn is the caller's side of a call. It is a net.Conn and a Duplex.
type Conn struct {
	// Conn is the pipe that the callee's bytes come from, and out the one to it.
	net.Conn
	out  net.Conn
	life context.Context
	end  context.CancelCauseFunc
	// drained is set once the callee has ended its half.
	drained atomic.Bool
}

// Open makes a call on session. ctx bounds only the connecting.
func Open[Req any](ctx context.Context, session *wire.Session, method wire.Method[Req, wire.None], request Req) (*Conn, error) {
	return Dial(ctx, func(ctx context.Context, input io.Reader, sink wire.Sink) error {
		call, err := method.Open(ctx, session, request)
		if err != nil {
			return err
		}
		go func() {
			// A send that fails shows as the call's own error.
			if _, err := io.Copy(call, input); err == nil {
				_ = call.CloseSend()
			}
		}()
		_, err = call.Wait(sink)
		return err
	})
}

// Dial is Open for a caller that makes the call itself: run sends input, ends
// its half after it, and gives the callee's frames to sink.
func Dial(ctx context.Context, run func(ctx context.Context, input io.Reader, sink wire.Sink) error) (*Conn, error) {
	c := new(Conn)
	var output, input net.Conn
	c.Conn, output = net.Pipe()
	c.out, input = net.Pipe()
	c.life, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(c.life, func() { _, _ = output.Close(), input.Close() })
	go func() {
		err := run(c.life, input, func(channel wire.Channel, data []byte) error {
			if channel != wire.Data {
				c.drained.Store(true)
				return output.Close()
			}
			_, err := output.Write(data)
			return err
		})
		if err == nil {
			err = errCut
		}
		c.end(err)
	}()

	stop := context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })
	_, err := io.ReadFull(c, make([]byte, 1))
	if !stop() {
		return nil, context.Cause(ctx)
	} else if err != nil {
		c.end(errCut)
		return nil, context.Cause(c.life)
	}
	return c, nil
}

// Read gives io.EOF only if the callee ended its half in good order.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, io.EOF) && !c.drained.Load() {
		err = context.Cause(c.life)
	}
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) { return c.out.Write(p) }

// CloseWrite ends the caller's half.
func (c *Conn) CloseWrite() error { return c.out.Close() }

// Close lets what was written reach the callee, which then ends the call.
func (c *Conn) Close() error {
	timer := time.AfterFunc(linger, c.Abort)
	context.AfterFunc(c.life, func() { timer.Stop() })
	return errors.Join(c.out.Close(), c.Conn.Close())
}

// Abort resets the connection at once.
func (c *Conn) Abort() { c.end(net.ErrClosed) }

// Context ends with the call.
func (c *Conn) Context() context.Context { return c.life }

// SetDeadline implements net.Conn.
func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetWriteDeadline implements net.Conn.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.out.SetWriteDeadline(t) }
