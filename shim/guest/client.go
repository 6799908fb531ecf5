package guest

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// patience is how long a guest may take over what should be immediate. It
	// allows for emulation on a busy host.
	patience = time.Minute
	// bootPatience is how long Claim waits for the agent to listen.
	bootPatience = 5 * time.Minute
	// A dial that a booting guest ignores is started afresh, since TCP's own
	// retries back off by seconds.
	dialAttempt = 200 * time.Millisecond
	dialPause   = 20 * time.Millisecond
	// maxBacklog bounds what a guest has sent and its callers have yet to read. It
	// has room for some 400 connections whose readers have stalled.
	maxBacklog = 256 << 20
)

// Client calls one machine's agent, from any goroutine, and trusts nothing that
// it answers. An error is a *rig.Error, the context's cause, or comes from a
// reader, writer or sink of the caller's.
type Client struct {
	dial   func(context.Context) (net.Conn, error)
	secret []byte
	life   context.Context
	end    context.CancelCauseFunc
	// turn is held to use current.
	turn    chan struct{}
	current *connection

	// backlog outlasts a connection, as a stalled call can.
	backlog wire.Backlog
	// captured counts the bytes that streamed commands keep for their results.
	captured atomic.Int64
}

type connection struct {
	session *wire.Session
	conn    net.Conn
}

// Claim takes an unclaimed agent, waiting for it if the machine is still
// booting, and gives it a secret and an identity of its own. dial connects to
// Port, and fails with net.ErrClosed once the machine is gone.
func Claim(ctx context.Context, dial func(context.Context) (net.Conn, error)) (*Client, error) {
	return claim(ctx, dial, bootPatience, func(*Hello) {})
}

func claim(ctx context.Context, dial func(context.Context) (net.Conn, error), limit time.Duration, amend func(*Hello)) (*Client, error) {
	c := &Client{dial: dial, secret: random(32), turn: make(chan struct{}, 1), backlog: wire.Backlog{Limit: maxBacklog}}
	conn, err := c.reach(ctx, limit)
	if err != nil {
		return nil, fmt.Errorf("claim guest: %w", err)
	}
	hello := Hello{Identity: &Identity{
		Entropy:   random(64),
		Clock:     now(),
		Hostname:  "rig-" + hex.EncodeToString(random(3)),
		MachineID: hex.EncodeToString(random(16)),
	}}
	amend(&hello)
	if c.current, err = c.greet(ctx, conn, hello); err != nil {
		return nil, fmt.Errorf("claim guest: %w", err)
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	return c, nil
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // never fails
	return data
}

func now() Clock { return Clock(time.Now().UnixNano()) }

// reach dials until the agent accepts.
func (c *Client) reach(ctx context.Context, limit time.Duration) (net.Conn, error) {
	for start := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, dialAttempt+time.Since(start)/16)
		conn, err := c.dial(attempt)
		cancel()
		switch {
		case err == nil:
			return conn, nil
		case ctx.Err() != nil:
		case errors.Is(err, net.ErrClosed):
			return nil, rig.Errorf(rig.Unavailable, "the machine cannot be reached: %v", err)
		case time.Since(start) > limit:
			return nil, rig.Errorf(rig.Unavailable, "the machine has not answered for %.0f seconds, as when its guest halts or takes down its own network; "+
				"close the rig and open a new one", limit.Seconds())
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(dialPause):
		}
	}
}

func (c *Client) greet(ctx context.Context, conn net.Conn, hello Hello) (*connection, error) {
	session, err := wire.NewSession(conn, wire.Options{MaxMessage: maxReplyBytes, Backlog: &c.backlog})
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	hello.Version, hello.Secret = Version, c.secret
	if _, err = exchange(ctx, session, HelloMethod, hello, flow{}); err != nil {
		_ = session.Close()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, rig.Errorf(rig.Unavailable, "greet the machine's agent: %v", err)
	}
	return &connection{session: session, conn: conn}, nil
}

// connect gives the open connection, dialling again if the last one broke.
func (c *Client) connect(ctx context.Context) (*connection, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c.life.Err() != nil {
		return nil, context.Cause(c.life)
	}
	if !c.current.session.Closed() {
		return c.current, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })()
	conn, err := c.reach(ctx, patience)
	if err != nil {
		return nil, err
	}
	fresh, err := c.greet(ctx, conn, Hello{})
	if err != nil {
		return nil, err
	}
	c.current = fresh
	return fresh, nil
}

// SetClock gives the guest the host's time, as it needs after a pause.
func (c *Client) SetClock(ctx context.Context) error {
	_, err := call(ctx, c, SetClockMethod, now(), flow{})
	return err
}

// Release syncs the guest's disk, leaves the agent unclaimed and closes the
// client. The machine is then ready for a snapshot.
func (c *Client) Release(ctx context.Context) error {
	defer c.Close()
	current, err := c.connect(ctx)
	if err == nil {
		_, err = exchange(ctx, current.session, ReleaseMethod, wire.None{}, flow{})
	}
	if err == nil {
		err = current.hangUp(ctx)
	}
	if err != nil {
		return fmt.Errorf("release guest: %w", err)
	}
	return nil
}

// hangUp waits for the agent to close its end too, so that no clone wakes with
// half a connection.
func (c *connection) hangUp(ctx context.Context) error {
	half, ok := c.conn.(interface{ CloseWrite() error })
	if !ok {
		return nil
	}
	if err := half.CloseWrite(); err != nil {
		return err
	}
	select {
	case <-c.session.Done():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(patience):
		return errSilent
	}
}

// Close ends the connection and its calls. Background processes live on.
func (c *Client) Close() error {
	c.end(rig.Errorf(rig.Unavailable, "the machine has been stopped"))
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	return c.current.session.Close()
}
