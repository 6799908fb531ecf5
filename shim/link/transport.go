package link

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/wire"
)

const (
	handshakeTimeout = 5 * time.Second
)

// The largest message is an action that carries or returns a whole file, at
// six bytes of JSON for each control character.
var options = wire.Options{MaxMessage: 128 << 20, KeepAlive: 5 * time.Second}

type peerKey struct{}

// Caller gives the holder of the caller's certificate, inside a handler.
func Caller(ctx context.Context) certs.Peer {
	peer, _ := ctx.Value(peerKey{}).(certs.Peer)
	return peer
}

// Peer gives the Caller's name.
func Peer(ctx context.Context) string { return Caller(ctx).Name }

// Serve answers calls from peers of one role until ctx ends. It closes listener.
func Serve(ctx context.Context, listener net.Listener, self *certs.Identity, peer certs.Role, mux wire.Mux) error {
	config := self.ServerConfig(peer)
	config.NextProtos = []string{Protocol}
	return accept(ctx, listener, config, func(conn *tls.Conn) { answerCalls(ctx, conn, mux) })
}

// ServeHosts is Serve for a gateway, which also answers hosts that come to join.
func ServeHosts(ctx context.Context, listener net.Listener, self *certs.Identity, mux wire.Mux, enrol Enrol) error {
	config, joining := self.ServerConfig(certs.Shim), self.AnonymousConfig()
	config.NextProtos, joining.NextProtos = []string{Protocol}, []string{joinProtocol}
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if slices.Contains(hello.SupportedProtos, joinProtocol) {
			return joining, nil
		}
		return config, nil
	}
	return accept(ctx, listener, config, func(conn *tls.Conn) {
		if len(conn.ConnectionState().VerifiedChains) == 0 {
			answerJoin(ctx, conn, enrol)
		} else {
			answerCalls(ctx, conn, mux)
		}
	})
}

func answerCalls(ctx context.Context, conn *tls.Conn, mux wire.Mux) {
	_ = mux.Serve(context.WithValue(ctx, peerKey{}, certs.PeerOf(conn.ConnectionState())), wire.Gather(conn), options)
}

func accept(ctx context.Context, listener net.Listener, config *tls.Config, answer func(*tls.Conn)) error {
	var conns sync.WaitGroup
	defer conns.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := pace.Accept(listener.Accept)
		switch {
		case err == nil:
			conns.Go(func() { serveConn(ctx, tls.Server(conn, config), answer) })
		case ctx.Err() != nil:
			return nil
		default:
			return fmt.Errorf("accept link: %w", err)
		}
	}
}

func serveConn(ctx context.Context, conn *tls.Conn, answer func(*tls.Conn)) {
	defer func() { _ = conn.Close() }()
	handshakeCtx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if err := conn.HandshakeContext(handshakeCtx); err != nil {
		// A load balancer's health check connects and says nothing.
		if !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
			slog.Warn("refused a link", "from", conn.RemoteAddr(), "error", err)
		}
		return
	}
	answer(conn)
}

// Dialer keeps one connection open to each peer.
type Dialer struct {
	// Vet, if set before the first dial, can refuse a peer whose certificate is good.
	Vet func(context.Context, certs.Peer) error

	self  *certs.Identity
	peer  certs.Role
	dials singleflight.Group

	mu       sync.Mutex // guards sessions, which is nil once closed
	sessions map[destination]peerSession
}

type peerSession struct {
	*wire.Session
	peer certs.Peer
}

type destination struct{ address, name string }

// NewDialer makes a Dialer for peers of one role.
func NewDialer(self *certs.Identity, peer certs.Role) *Dialer {
	return &Dialer{self: self, peer: peer, sessions: map[destination]peerSession{}}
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
	if session, ok := d.sessions[to]; ok && !session.Closed() {
		return session.Session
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
	peer := certs.PeerOf(conn.(*tls.Conn).ConnectionState())
	if d.Vet != nil {
		if err := d.Vet(ctx, peer); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	conn = wire.Gather(conn)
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
	d.sessions[to] = peerSession{session, peer}
	return session, nil
}

// Peers lists those that have been dialled.
func (d *Dialer) Peers() (peers []certs.Peer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, session := range d.sessions {
		peers = append(peers, session.peer)
	}
	return peers
}

// HangUp ends the connections to a peer's key.
func (d *Dialer) HangUp(peer certs.Peer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for to, session := range d.sessions {
		if bytes.Equal(session.peer.Key, peer.Key) {
			_ = session.Close()
			delete(d.sessions, to)
		}
	}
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
