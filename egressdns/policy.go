package egressdns

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/time/rate"

	"github.com/rigs/rigs/egressdns/allowlist"
	"github.com/rigs/rigs/egressdns/broker"
)

const (
	// maxConnections bounds what a guest has open, half open or still closing.
	maxConnections = 512
	// maxBrokered of them may be to the hosts of secrets, which cost more memory.
	maxBrokered = 128
	// hangUpsPerSecond bounds the connections that a guest is first to close,
	// after a burst of hangUpBurst. Each holds a port of the host for a minute,
	// and other guests need ports to the same server.
	hangUpsPerSecond = 300
	hangUpBurst      = 8192
	minBufferSize    = 16 << 10
	maxBufferSize    = 512 << 10
)

// bufferSize is what a new connection buffers each way, given how many are open.
// Sizes are powers of two, as the stack's allocations are. All together get under 18 MiB.
func bufferSize(open int) int {
	switch {
	case open < 4:
		return maxBufferSize
	case open < 64:
		return 128 << 10 // With less, parallel transfers cost a quarter more.
	case open < 128:
		return 32 << 10
	default:
		return minBufferSize
	}
}

// policy decides what one guest may reach, and remembers what it refused.
type policy struct {
	names   *nameTable
	denials *denialLog
	lookups *lookups
	hangUps *rate.Limiter

	mu       sync.Mutex // one lock, so no session slips past a change of list
	list     allowlist.List
	broker   *broker.Broker
	detour   Detour
	sessions map[*session]struct{}
	brokered int // sessions with placeholders
}

// session is the permission for one connection. It lasts until ctx ends.
type session struct {
	name string // "" for the gate's own resolver
	port uint16
	// placeholders stand for the secrets that may go to name.
	placeholders []string
	bufferSize   int
	ctx          context.Context
	cancel       context.CancelFunc
}

// chunkSize keeps two segments in flight, as a guest delays its answer to a lone one.
func (s *session) chunkSize() int { return min(s.bufferSize/2, maxChunkSize) }

func newPolicy(resolve resolveFunc) *policy {
	return &policy{
		names: newNameTable(), denials: newDenialLog(),
		lookups: newLookups(resolve), hangUps: rate.NewLimiter(hangUpsPerSecond, hangUpBurst),
		broker: new(broker.Broker), sessions: map[*session]struct{}{},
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

func (p *policy) setBroker(b *broker.Broker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.broker = b
	for s := range p.sessions {
		if s.ctx.Err() == nil && !slices.Equal(s.placeholders, b.Placeholders(s.name, s.port)) {
			p.denials.record(s.name, s.port, reasonSecrets)
			s.cancel()
		}
	}
}

func (p *policy) currentBroker() *broker.Broker {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.broker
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
	case len(p.sessions) >= maxConnections, p.brokered >= maxBrokered && len(p.broker.Placeholders(name, to.Port())) > 0:
		reason = reasonTooMany
	default:
		return p.startLocked(ctx, name, to.Port()), true
	}
	p.deny(to, reason)
	return nil, false
}

func (p *policy) startLocked(ctx context.Context, name string, port uint16) *session {
	s := &session{
		name: name, port: port, placeholders: p.broker.Placeholders(name, port),
		bufferSize: bufferSize(len(p.sessions)),
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	p.sessions[s] = struct{}{}
	p.brokered += min(len(s.placeholders), 1)
	return s
}

func (p *policy) release(s *session) {
	s.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sessions, s)
	p.brokered -= min(len(s.placeholders), 1)
}

// deny records a refusal under the name that the address stands for, if any.
func (p *policy) deny(to netip.AddrPort, reason string) {
	name, named := p.names.nameOf(to.Addr())
	if !named {
		name = to.Addr().String()
	}
	p.denials.record(name, to.Port(), reason)
}
