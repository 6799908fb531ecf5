package wire

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/libp2p/go-yamux/v5"

	"github.com/rigs/rigs/shim/rig"
)

// Method names a call and fixes its request and result types.
type Method[Req, Res any] string

// None is the request or result of a method that needs none.
type None struct{}

// Sink takes a call's data frames in order, and owns each slice. An error
// cancels the call.
type Sink func(channel Channel, data []byte) error

// Call makes a call that has no data frames.
func (m Method[Req, Res]) Call(ctx context.Context, session *Session, request Req) (Res, error) {
	return m.Receive(ctx, session, request, nil)
}

// Receive makes a call whose data frames all come from the callee.
func (m Method[Req, Res]) Receive(ctx context.Context, session *Session, request Req, sink Sink) (Res, error) {
	call, err := m.Open(ctx, session, request)
	if err != nil {
		var none Res
		return none, err
	}
	return call.Wait(sink)
}

// Call is a call in progress. Send and Write may run beside Wait.
type Call[Res any] struct {
	sender
	// Admit, if set, is told the size of the answer before Wait reads it, and may
	// delay or refuse that.
	Admit func(size int) error

	account    *account
	ctx        context.Context
	unwatch    func() bool
	maxMessage int
}

// Open starts a call, which lasts until Wait returns or ctx ends.
func (m Method[Req, Res]) Open(ctx context.Context, session *Session, request Req) (*Call[Res], error) {
	body, err := Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", m, err)
	}
	stream, err := session.mux.OpenStream(ctx)
	if errors.Is(err, yamux.ErrStreamsExhausted) {
		_ = session.Close() // It would stay open and useless, and nobody would dial another.
	}
	if err != nil {
		return nil, broken(ctx, err)
	}
	call := &Call[Res]{sender: sender{stream: stream}, ctx: ctx, maxMessage: session.maxMessage, account: session.meter.open(stream)}
	call.unwatch = context.AfterFunc(ctx, func() { _ = stream.Reset() })
	frames := make([]byte, 0, 2*headerBytes+len(m)+len(body))
	if err := call.write(appendFrame(appendFrame(frames, methodFrame, []byte(m)), requestFrame, body)); err != nil {
		call.unwatch()
		call.account.close()
		return nil, broken(ctx, err)
	}
	return call, nil
}

// CloseSend tells the callee that no more data will come.
func (c *Call[Res]) CloseSend() error { return c.write(appendFrame(nil, endFrame, nil)) }

// Wait feeds sink until the callee answers. Its error is the callee's
// *rig.Error, the sink's, the context's cause or ErrBroken.
func (c *Call[Res]) Wait(sink Sink) (Res, error) {
	defer c.unwatch()
	defer c.account.close()
	// A reset frees the stream even if a hostile callee never closes its half.
	defer func() { _ = c.stream.Reset() }()
	var result Res
	for {
		channel, payload, err := c.next()
		switch {
		case err != nil:
			return result, broken(c.ctx, err)
		case channel == resultFrame:
			return result, c.decode(payload, &result)
		case channel == errorFrame:
			failure := new(rig.Error)
			if err := c.decode(payload, failure); err != nil {
				return result, err
			}
			return result, failure
		case channel < Data || sink == nil:
			return result, broken(c.ctx, fmt.Errorf("unexpected frame on channel %d", channel))
		}
		if err := sink(channel, payload); err != nil {
			return result, err
		}
	}
}

func (c *Call[Res]) next() (Channel, []byte, error) {
	source := c.account.source(c.stream)
	channel, size, err := readHeader(source, c.maxMessage)
	if err == nil && channel < Data && c.Admit != nil {
		err = c.Admit(size)
	}
	if err == nil {
		err = c.account.hold(size)
	}
	if err != nil {
		return 0, nil, err
	}
	payload := make([]byte, size)
	_, err = io.ReadFull(source, payload)
	return channel, payload, err
}

func (c *Call[Res]) decode(payload []byte, into any) error {
	if err := Unmarshal(payload, into); err != nil {
		return broken(c.ctx, err)
	}
	return nil
}

func broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w: %w", ErrBroken, err)
}
