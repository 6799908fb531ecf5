package egressdns

import (
	"context"
	"net/netip"
	"sync"

	"golang.org/x/time/rate"
)

const (
	// lookupsPerSecond bounds a guest's load on the host's resolver, after a burst
	// of maxConnections. No connection waits much over a second for its turn.
	lookupsPerSecond = 500
	// A name is looked up for each connection, up to this many a second. Those
	// in between share the latest answer.
	lookupsPerName = 20
	maxBusyNames   = 64
)

type resolveFunc func(ctx context.Context, family, host string) ([]netip.Addr, error)

// lookups rations one guest's use of a resolver.
type lookups struct {
	upstream resolveFunc
	limit    *rate.Limiter

	mu     sync.Mutex // guards recent and its answers
	recent *lru[[2]string, *answer]
}

type answer struct {
	renewals  *rate.Limiter
	addresses []netip.Addr
}

func newLookups(upstream resolveFunc) *lookups {
	return &lookups{upstream: upstream, limit: rate.NewLimiter(lookupsPerSecond, maxConnections), recent: newLRU[[2]string, *answer](maxBusyNames)}
}

func (l *lookups) resolve(ctx context.Context, family, host string) ([]netip.Addr, error) {
	l.mu.Lock()
	latest, ok := l.recent.get([2]string{family, host})
	if !ok {
		latest = &answer{renewals: rate.NewLimiter(lookupsPerName, lookupsPerName)}
		l.recent.add([2]string{family, host}, latest)
	}
	addresses := latest.addresses
	l.mu.Unlock()
	if !latest.renewals.Allow() && addresses != nil {
		return addresses, nil
	}
	if err := l.limit.Wait(ctx); err != nil {
		return nil, err
	}
	addresses, err := l.upstream(ctx, family, host)
	l.mu.Lock()
	defer l.mu.Unlock()
	latest.addresses = addresses
	return addresses, err
}
