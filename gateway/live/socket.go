package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/rig"
)

const (
	pingInterval = 20 * time.Second
	pongTimeout  = time.Minute
)

type socket struct {
	conn *websocket.Conn
	raw  net.Conn
}

// hurry gives writes a moment to finish once ctx ends. Cancelling one would
// drop the socket with no reason given.
func (s *socket) hurry(ctx context.Context) {
	context.AfterFunc(ctx, func() { _ = s.raw.SetWriteDeadline(time.Now().Add(closeTimeout)) })
}

// send writes each message that is not empty.
func (s *socket) send(kind websocket.MessageType, messages ...[]byte) error {
	for _, message := range messages {
		if len(message) == 0 {
			continue
		}
		if err := s.conn.Write(context.Background(), kind, message); err != nil {
			return err
		}
	}
	return nil
}

func (s *socket) sendJSON(value any) error {
	message, err := encode(value)
	if err != nil {
		return err
	}
	return s.send(websocket.MessageText, message)
}

// encode takes a guest's text, which need not be UTF-8.
func encode(value any) ([]byte, error) { return json.Marshal(value, jsontext.AllowInvalidUTF8(true)) }

// close tells the peer why, as "<code>: <detail>", and does not wait long for it.
func (s *socket) close(cause error) {
	status, reason := websocket.StatusNormalClosure, ""
	if cause != nil {
		failure := rig.AsError(cause, rig.Unavailable)
		reason = fmt.Sprintf("%s: %s", failure.Code, failure.Detail)
		switch {
		case errors.Is(cause, ErrStopping):
			status = websocket.StatusGoingAway
		case failure.Code == rig.TooLarge:
			status = websocket.StatusMessageTooBig
		case slices.Contains([]rig.Code{rig.Unauthenticated, rig.Forbidden, rig.Invalid, rig.RateLimited}, failure.Code):
			status = websocket.StatusPolicyViolation
		default:
			status = websocket.StatusInternalError
		}
	}
	defer time.AfterFunc(closeTimeout, func() { _ = s.raw.Close() }).Stop()
	_ = s.conn.Close(status, strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], ""))
}

// every calls check at an interval, until it fails or ctx ends.
func every(ctx context.Context, interval time.Duration, check func() error) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			if err := check(); err != nil {
				return err
			}
		}
	}
}

// keepAlive holds the socket open through proxies, and fails when the peer is
// gone. While backlogged, a ping or its pong may wait behind other messages.
func (s *socket) keepAlive(ctx context.Context, backlogged func() bool) error {
	return every(ctx, pingInterval, func() error {
		ctx, cancel := context.WithTimeout(ctx, pongTimeout)
		defer cancel()
		if err := s.conn.Ping(ctx); !errors.Is(err, context.DeadlineExceeded) || !backlogged() {
			return err
		}
		return nil
	})
}
