package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/shim/wire"
)

const (
	handshakeTimeout = 5 * time.Second
	acceptRetry      = 100 * time.Millisecond
)

// The largest message is an action that carries or returns a whole file, at
// six bytes of JSON for each control character.
var options = wire.Options{MaxMessage: 128 << 20, KeepAlive: 5 * time.Second}

type peerKey struct{}

// Peer gives the name in the caller's certificate, inside a handler.
func Peer(ctx context.Context) string {
	name, _ := ctx.Value(peerKey{}).(string)
	return name
}

// Serve answers calls from peers of one role until ctx ends. It closes listener.
func Serve(ctx context.Context, listener net.Listener, self *certs.Identity, peer certs.Role, mux wire.Mux) error {
	config := self.ServerConfig(peer)
	config.NextProtos = []string{Protocol}
	var conns sync.WaitGroup
	defer conns.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			conns.Go(func() { serveConn(ctx, tls.Server(conn, config), mux) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accept link: %w", err)
		default:
			// Running out of descriptors passes, and must not end every rig.
			slog.Warn("accept link", "error", err)
			time.Sleep(acceptRetry)
		}
	}
}

func serveConn(ctx context.Context, conn *tls.Conn, mux wire.Mux) {
	defer func() { _ = conn.Close() }()
	handshakeCtx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if err := conn.HandshakeContext(handshakeCtx); err != nil {
		slog.Warn("refused a link", "from", conn.RemoteAddr(), "error", err)
		return
	}
	_ = mux.Serve(context.WithValue(ctx, peerKey{}, certs.PeerName(conn.ConnectionState())), conn, options)
}

// Dialer keeps one connection open to each peer.
type Dialer struct {
	self  *certs.Identity
	peer  certs.Role
	dials singleflight.Group

	mu       sync.Mutex // guards sessions, which is nil once closed
	sessions map[destination]*wire.Session
}

type destination struct{ address, name string }

// NewDialer makes a Dialer for peers of one role.
func NewDialer(self *certs.Identity, peer certs.Role) *Dialer {
	return &Dialer{self: self, peer: peer, sessions: map[destination]*wire.Session{}}
}

// Session gives the connection to address, whose certificate must carry name
// unless that is empty. After an error nothing has been sent.
func (d *Dialer) Session(ctx context.Context, address, name string) (*wire.Session, error) {
	to := destination{address, name}
	if session := d.open(to); session != nil {
		return session, nil
	}
	select {
	case dialled := <-d.dials.DoChan(address+" "+name, func() (any, error) { return d.dial(context.WithoutCancel(ctx), to) }):
		if dialled.Err != nil {
			return nil, fmt.Errorf("dial %s at %s: %w", d.peer, address, dialled.Err)
		}
		return dialled.Val.(*wire.Session), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (d *Dialer) open(to destination) *wire.Session {
	d.mu.Lock()
	defer d.mu.Unlock()
	if session := d.sessions[to]; session != nil && !session.Closed() {
		return session
	}
	return nil
}

func (d *Dialer) dial(ctx context.Context, to destination) (*wire.Session, error) {
	if session := d.open(to); session != nil {
		return session, nil
	}
	config := d.self.ClientConfig(d.peer, to.name)
	config.NextProtos = []string{Protocol}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: handshakeTimeout}, Config: config}
	conn, err := dialer.DialContext(ctx, "tcp", to.address)
	if err != nil {
		return nil, err
	}
	session, err := wire.NewSession(conn, options)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sessions == nil {
		return nil, errors.Join(net.ErrClosed, session.Close())
	}
	for other, old := range d.sessions {
		if old.Closed() {
			delete(d.sessions, other)
		}
	}
	d.sessions[to] = session
	return session, nil
}

// Close ends every connection.
func (d *Dialer) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, session := range d.sessions {
		_ = session.Close()
	}
	d.sessions = nil
}
