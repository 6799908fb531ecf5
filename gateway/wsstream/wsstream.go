// Package wsstream carries a TCP connection in a WebSocket, between a gateway
// and `rig forward`.
//
// Binary messages hold the bytes, and an empty one only keeps proxies from
// closing the socket. A text message ends the sender's half. Any close but a
// normal one is a reset.
package wsstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/shim/tunnel"
)

const (
	heartbeatInterval = 20 * time.Second
	// maxMessageBytes is above a tunnel's largest write, which the library's own limit is not.
	maxMessageBytes = 256 << 10
)

// Join is tunnel.Join for a socket. It closes conn, and the caller the socket.
func Join(ctx context.Context, socket *websocket.Conn, conn tunnel.Duplex) error {
	ctx, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	s := newStream(socket, cut)
	go s.beat(ctx)
	return tunnel.Join(ctx, s, conn)
}

// stream reads and writes with no context, since ending one would drop the
// socket with no reason given.
type stream struct {
	socket *websocket.Conn
	cut    context.CancelCauseFunc
	// message is the one being read, if any.
	message io.Reader
}

func newStream(socket *websocket.Conn, cut context.CancelCauseFunc) *stream {
	socket.SetReadLimit(maxMessageBytes)
	return &stream{socket: socket, cut: cut}
}

// beat sends no pings, whose answers a full socket would hold up.
func (s *stream) beat(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(heartbeatInterval):
			_, _ = s.Write(nil) // A read tells of the failure.
		}
	}
}

func (s *stream) Read(p []byte) (int, error) {
	for {
		if s.message == nil {
			kind, message, err := s.socket.Reader(context.Background())
			if err != nil {
				return 0, explain(err)
			}
			if kind == websocket.MessageText {
				go s.awaitClose(message)
				return 0, io.EOF
			}
			s.message = message
		}
		n, err := s.message.Read(p)
		if err == io.EOF { // An error that wraps it is a cut.
			s.message = nil
		} else if err != nil {
			return 0, explain(err) // What was read may still be masked.
		}
		if n > 0 {
			return n, nil
		}
	}
}

// awaitClose notices a peer that leaves after ending its half.
func (s *stream) awaitClose(message io.Reader) {
	var err error
	for err == nil {
		if _, err = io.Copy(io.Discard, message); err == nil {
			_, message, err = s.socket.Reader(context.Background())
		}
	}
	if websocket.CloseStatus(err) != websocket.StatusNormalClosure {
		s.cut(explain(err))
	}
}

func explain(err error) error {
	if closed, ok := errors.AsType[websocket.CloseError](err); ok && closed.Reason != "" {
		return errors.New(closed.Reason)
	}
	return fmt.Errorf("read socket: %w", err)
}

func (s *stream) Write(p []byte) (int, error) {
	if err := s.socket.Write(context.Background(), websocket.MessageBinary, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *stream) CloseWrite() error {
	return s.socket.Write(context.Background(), websocket.MessageText, []byte("end"))
}

func (*stream) Close() error { return nil }
