package fleet

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
)

// A fleet of largeFleet hosts or more is read once in rosterLife, and not for
// each open. That does no harm, since a host has the last word on admission.
const (
	largeFleet = 32
	rosterLife = time.Second
)

// roster is what this gateway knows of hosts for placing rigs.
type roster struct {
	reads singleflight.Group

	mu     sync.Mutex // guards the rest
	hosts  []store.Host
	readAt time.Time
	// sent holds what each host has been sent since it last reported, so that a
	// burst does not all go to the one that had most room.
	sent map[string]sending
}

type sending struct {
	since    time.Time
	memoryMB int
}

// list gives hosts that the caller must not change.
func (r *roster) list(ctx context.Context, db *store.Store) ([]store.Host, error) {
	r.mu.Lock()
	hosts, readAt := r.hosts, r.readAt
	r.mu.Unlock()
	switch {
	case len(hosts) < largeFleet:
		return r.read(ctx, db)
	case time.Since(readAt) < rosterLife:
		return hosts, nil
	}
	read, err, _ := r.reads.Do("", func() (any, error) { return r.read(context.WithoutCancel(ctx), db) })
	return read.([]store.Host), err
}

func (r *roster) read(ctx context.Context, db *store.Store) ([]store.Host, error) {
	hosts, err := db.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hosts, r.readAt = hosts, time.Now()
	maps.DeleteFunc(r.sent, func(_ string, s sending) bool { return r.readAt.Sub(s.since) > link.Lease })
	return hosts, nil
}

func (r *roster) sentLocked(host *store.Host) int {
	if s := r.sent[host.ID]; !host.SeenAt.After(s.since) {
		return s.memoryMB
	}
	return 0
}

func (r *roster) sendLocked(host *store.Host, memoryMB int) {
	if r.sent == nil {
		r.sent = map[string]sending{}
	}
	r.sent[host.ID] = sending{host.SeenAt, r.sentLocked(host) + memoryMB}
}
