package egressdns

import (
	"context"
	"net"
	"net/netip"
)

// loopback reaches the gate only from a guest that routes it there.
var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Detour is offered some of a guest's connections ahead of the allowlist. The
// gate dials nothing for it.
type Detour interface {
	// Wants reports whether connections to a name are offered. Such a name
	// resolves even if it is not allowed.
	Wants(name string) bool
	// Carry sees a connection through, or reports false to leave it to the
	// allowlist. name is empty for 127.0.0.1. Unless it calls accept, the guest sees
	// the connection refused.
	Carry(ctx context.Context, name string, port uint16, accept func() (Stream, error)) bool
}

// Stream is a guest's connection, which a Detour must close.
type Stream interface {
	net.Conn
	CloseWrite() error
	// Abort resets the connection.
	Abort()
}

type detourStream struct {
	guestStream
	session *session
}

func (s detourStream) Abort() { s.session.cancel() }

// SetDetour applies to later look-ups and connections.
func (g *Gate) SetDetour(detour Detour) {
	g.policy.mu.Lock()
	defer g.policy.mu.Unlock()
	g.policy.detour = detour
}

func (p *policy) detours(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.detour != nil && p.detour.Wants(name)
}

// admitDetour starts a session that no change of the allowlist ends, or gives nil.
func (p *policy) admitDetour(ctx context.Context) (*session, Detour) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.detour == nil || len(p.sessions) >= maxConnections {
		return nil, nil
	}
	return p.startLocked(ctx, "", 0), p.detour
}

// detoured reports whether the detour took a connection, once that is over.
func (g *Gate) detoured(to netip.AddrPort, accept acceptFunc) bool {
	name, named := g.policy.names.nameOf(to.Addr())
	if to.Addr() != loopback && (!named || !g.policy.detours(name)) {
		return false
	}
	s, detour := g.policy.admitDetour(g.ctx)
	if s == nil {
		return false
	}
	defer g.policy.release(s)
	return detour.Carry(s.ctx, name, to.Port(), func() (Stream, error) {
		conn, err := accept(s)
		return detourStream{conn, s}, err
	})
}
