package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/shim/rig"
)

const (
	pingInterval  = 20 * time.Second
	pongTimeout   = time.Minute
	tokenInterval = 2 * time.Second
)

type socket struct {
	conn *websocket.Conn
	raw  net.Conn
}

// write gets a moment to finish when ctx ends, since cancelling it would drop
// the socket with no reason given.
func (s *socket) write(ctx context.Context, kind websocket.MessageType, data []byte) error {
	defer context.AfterFunc(ctx, func() { _ = s.raw.SetWriteDeadline(time.Now().Add(closeTimeout)) })()
	return s.conn.Write(context.WithoutCancel(ctx), kind, data)
}

// close tells the peer why, as "<code>: <detail>", and does not wait long for it.
func (s *socket) close(cause error) {
	status, reason := websocket.StatusNormalClosure, ""
	if cause != nil {
		failure := rig.AsError(cause, rig.Unavailable)
		reason = fmt.Sprintf("%s: %s", failure.Code, failure.Detail)
		switch {
		case errors.Is(cause, ErrStopping):
			status = websocket.StatusGoingAway
		case failure.Code == rig.Unauthenticated || failure.Code == rig.Invalid:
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
// gone. While backlogged, pongs wait unread behind the peer's input.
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

// watchToken fails when the caller's token ends. An outage of Redis does not end it.
func (l *Lanes) watchToken(ctx context.Context, caller auth.Caller) error {
	return every(ctx, tokenInterval, func() error {
		if _, err := l.Auth.Refresh(ctx, caller); rig.HasCode(err, rig.Unauthenticated) {
			return err
		}
		return nil
	})
}
