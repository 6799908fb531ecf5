package fleet

import (
	"testing"
	"time"

	"github.com/rigs/rigs/shim/rig"
)

func TestNoLeaseRunsWhileRedisRefusesWrites(t *testing.T) {
	p := place(t, time.Now())
	check(t, p.redis.Client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	for range sweepsPerLease {
		_ = p.sweep(t.Context())
	}
	check(t, p.redis.Client.ConfigSet(t.Context(), "maxmemory", "0").Err())
	p.expectAfter(sweepsPerLease, rig.Provisioning)
}

func TestARigWhosePlacementWasLostStillEndsWithItsHost(t *testing.T) {
	p := place(t, time.Now())
	check(t, p.store.RemovePlacement(t.Context(), "host", p.ref))
	p.roll(p.ref)
	p.expectAfter(sweepsPerLease+1, rig.Failed)
}
