package egressdns

import (
	"context"
	"net/netip"
	"sync"

	"golang.org/x/time/rate"

	"github.com/rigs/rigs/egressdns/allowlist"
)

const (
	// maxConnections bounds what a guest has open, half open or still closing.
	maxConnections = 512
	// dialsPerSecond bounds the host's look-ups and dials for a guest, after a
	// burst of maxConnections. No connection waits much over a second for its turn.
	dialsPerSecond = 500
)

// policy decides what one guest may reach, and remembers what it refused.
type policy struct {
	names   *nameTable
	denials *denialLog
	dials   *rate.Limiter

	mu       sync.Mutex // one lock, so no session slips past a change of list
	list     allowlist.List
	sessions map[*session]struct{}
}

// session is the permission for one connection. It lasts until ctx ends.
type session struct {
	name   string // "" for the gate's own resolver
	port   uint16
	ctx    context.Context
	cancel context.CancelFunc
}

func newPolicy() *policy {
	return &policy{
		names: newNameTable(), denials: newDenialLog(),
		dials: rate.NewLimiter(dialsPerSecond, maxConnections), sessions: map[*session]struct{}{},
	}
}

func (p *policy) setList(list allowlist.List) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.list = list
	for s := range p.sessions {
		if s.name != "" && s.ctx.Err() == nil && !list.Allows(s.name, s.port) {
			p.denials.record(s.name, s.port, reasonRevoked)
			s.cancel()
		}
	}
}

func (p *policy) allowsName(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.list.AllowsName(name)
}

// admit starts a session, which the caller must release, or records why not.
func (p *policy) admit(ctx context.Context, to netip.AddrPort) (*session, bool) {
	name, named := p.names.nameOf(to.Addr())
	p.mu.Lock()
	defer p.mu.Unlock()
	var reason string
	switch {
	case !named && to != resolverAddress:
		reason = reasonRawAddress
	case named && !p.list.AllowsName(name):
		reason = reasonUnlisted
	case named && !p.list.Allows(name, to.Port()):
		reason = reasonPort
	case len(p.sessions) >= maxConnections:
		reason = reasonTooMany
	default:
		s := &session{name: name, port: to.Port()}
		s.ctx, s.cancel = context.WithCancel(ctx)
		p.sessions[s] = struct{}{}
		return s, true
	}
	p.deny(to, reason)
	return nil, false
}

func (p *policy) release(s *session) {
	s.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sessions, s)
}

// deny records a refusal under the name that the address stands for, if any.
func (p *policy) deny(to netip.AddrPort, reason string) {
	name, named := p.names.nameOf(to.Addr())
	if !named {
		name = to.Addr().String()
	}
	p.denials.record(name, to.Port(), reason)
}
