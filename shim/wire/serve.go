package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/rigs/rigs/shim/rig"
)

// stallCheck is how often a call whose handler is not reading looks for a cancel.
const stallCheck = time.Second

// Mux maps method names to handlers. Make one with Mux{}.
type Mux map[string]func(ctx context.Context, request []byte, stream *Stream) (any, error)

// Handle registers a handler. Its context ends when the caller cancels or the
// connection fails. An error that is not a *rig.Error arrives as ActionFailed.
func (m Method[Req, Res]) Handle(mux Mux, handler func(ctx context.Context, request Req, stream *Stream) (Res, error)) {
	mux[string(m)] = func(ctx context.Context, body []byte, stream *Stream) (any, error) {
		var request Req
		if err := Unmarshal(body, &request); err != nil {
			return nil, rig.Errorf(rig.Invalid, "decode %s: %v", m, err)
		}
		return handler(ctx, request, stream)
	}
}

// Serve answers calls on conn until it fails or ctx ends, then closes it and
// waits for the handlers.
func (mux Mux) Serve(ctx context.Context, conn net.Conn, options Options) error {
	session, err := yamux.Server(conn, options.yamux(maxOpenCalls), nil)
	if err != nil {
		return fmt.Errorf("start session: %w", err)
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = session.Close() })
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return broken(ctx, err)
		}
		calls.Go(func() { mux.answer(ctx, stream, options.MaxMessage) })
	}
}

// widenStack makes room for a handler while there is nothing on the stack to move.
// Growing it step by step, deep in the decoder, costs more than a small call's work.
//
//go:noinline
func widenStack() {
	var room [12 << 10]byte
	runtime.KeepAlive(&room)
}

func (mux Mux) answer(ctx context.Context, raw *yamux.Stream, maxMessage int) {
	widenStack()
	first, name, nameErr := readFrame(raw, maxMessage)
	second, request, requestErr := readFrame(raw, maxMessage)
	if nameErr != nil || requestErr != nil || first != methodFrame || second != requestFrame {
		_ = raw.Reset()
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := &Stream{sender: sender{stream: raw}, ctx: ctx, input: make(chan frame)}
	go stream.pump(cancel)

	var result any
	var err error
	if handler, ok := mux[string(name)]; ok {
		result, err = handler(ctx, request, stream)
	} else {
		err = rig.Errorf(rig.Unsupported, "the peer does not know the call %.64q; run the same version on both ends", name)
	}
	if err != nil && ctx.Err() != nil {
		// The failure may be only our stopping, which says nothing of the outcome.
		_ = raw.Reset()
		return
	}
	// The caller resets the stream once it has the answer, which ends pump.
	_ = stream.write(finalFrame(result, err))
}

func finalFrame(result any, err error) []byte {
	var body []byte
	if err == nil {
		body, err = Marshal(result)
	}
	if err != nil {
		return appendFrame(nil, errorFrame, must(Marshal(rig.AsError(err, rig.ActionFailed))))
	}
	return appendFrame(nil, resultFrame, body)
}

type frame struct {
	channel Channel
	data    []byte
}

// Stream is the callee's end of a call. Send and Write may run beside Recv.
type Stream struct {
	sender
	ctx   context.Context
	input chan frame
	// ended and unread belong to the goroutine that calls Recv or Read.
	ended  bool
	unread []byte
}

// pump reads until the caller lets go. Once the handler is done it discards,
// so that a caller who is still sending gets to read the answer.
func (s *Stream) pump(cancel context.CancelFunc) {
	defer cancel()
	defer func() { _ = s.stream.Reset() }()
	for {
		channel, data, err := readFrame(s.stream, 0)
		if err != nil || !s.offer(frame{channel, data}) {
			return
		}
	}
}

// offer waits for the handler to take a frame. It reports false if the caller
// cancels meanwhile, which yamux shows only to a read.
func (s *Stream) offer(next frame) bool {
	for {
		select {
		case s.input <- next:
			return true
		case <-s.ctx.Done():
			return true
		case <-time.After(stallCheck):
		}
		_ = s.stream.SetReadDeadline(time.Now())
		_, err := s.stream.Read(nil)
		_ = s.stream.SetReadDeadline(time.Time{})
		if err != nil && !errors.Is(err, yamux.ErrTimeout) {
			return false
		}
	}
}

// Broken reports whether the whole connection has ended, and not just the call.
func (s *Stream) Broken() bool { return s.stream.Session().IsClosed() }

// Beside reports whether another call came by the same connection.
func (s *Stream) Beside(other *Stream) bool { return s.stream.Session() == other.stream.Session() }

// Recv gives the caller's next data frame, or io.EOF after its CloseSend.
func (s *Stream) Recv() (Channel, []byte, error) {
	if s.ended {
		return 0, nil, io.EOF
	}
	select {
	case next := <-s.input:
		if s.ended = next.channel < Data; s.ended {
			return 0, nil, io.EOF
		}
		return next.channel, next.data, nil
	case <-s.ctx.Done():
		return 0, nil, context.Cause(s.ctx)
	}
}

// Read gives the caller's data as one byte stream.
func (s *Stream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		var err error
		if _, s.unread, err = s.Recv(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
