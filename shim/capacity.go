package shim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/shim/diskroom"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
)

const (
	measureInterval = 3 * time.Second
	// diskFloor is the free disk below which no rig is admitted.
	diskFloor = 1 << 30
)

// capacity admits rigs while memory and disk last.
type capacity struct {
	dataDir       string
	budget        uint64
	maxConfigured uint64

	mu     sync.Mutex // guards the rest, and each claim's resident
	claims map[*claim]struct{}
	pooled uint64
	// wasOver is set when the last measurement found the budget exceeded.
	wasOver bool
}

// claim is one rig's share of the host.
type claim struct {
	in                   *instance
	configured, resident uint64
	// diskAtEase is what the rig took when the host last had diskFloor free. It
	// belongs to the goroutine that watches.
	diskAtEase uint64
	// waking is set for a rig that has hibernated.
	waking bool
}

func newCapacity(options Options) (*capacity, error) {
	memory, err := totalMemory()
	if err != nil {
		return nil, fmt.Errorf("measure the host: %w", err)
	}
	return &capacity{
		dataDir:       options.DataDir,
		budget:        options.MemoryBudget,
		maxConfigured: uint64(float64(memory) * options.Overcommit),
		claims:        map[*claim]struct{}{},
	}, nil
}

func newClaim(in *instance) *claim {
	configured := uint64(in.request.Size.MemoryMB) << 20
	return &claim{in: in, configured: configured, resident: configured / link.FreshShare}
}

// check says whether admit would succeed, and changes nothing.
func (c *capacity) check(wanted *claim) error {
	if disk, err := diskroom.Free(c.dataDir); err != nil {
		return err
	} else if disk < diskFloor {
		return rig.Errorf(rig.NoCapacity, "the host has only %s of disk left", humanize.IBytes(disk))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.planLocked(wanted)
	return err
}

// admit claims memory for a rig, evicting others if its request allows that.
func (c *capacity) admit(wanted *claim) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		victims, err := c.planLocked(wanted)
		if err != nil {
			return err
		}
		if c.evictLocked(victims, "a new rig needed room in") {
			c.claims[wanted] = struct{}{}
			return nil
		}
	}
}

// planLocked gives the rigs that must go before wanted fits.
func (c *capacity) planLocked(wanted *claim) (victims []*claim, err error) {
	configured, resident := c.usedLocked()
	if resident+wanted.resident > c.budget {
		if wanted.in.request.Evict || wanted.waking {
			victims = c.chooseLocked(resident+wanted.resident-c.budget, wanted.workspace())
		}
		if victims == nil {
			return nil, rig.Errorf(rig.NoCapacity, "rigs use %s of the host's memory budget of %s, and too few can be evicted; close a rig, or raise --memory-budget",
				humanize.IBytes(resident), humanize.IBytes(c.budget))
		}
	}
	promised := configured
	for _, victim := range victims {
		promised -= victim.configured
	}
	if promised+wanted.configured > c.maxConfigured {
		return nil, rig.Errorf(rig.NoCapacity, "the host has promised %s of its %s of memory; close a rig, ask for less memory_mb, or raise --memory-overcommit",
			humanize.IBytes(configured), humanize.IBytes(c.maxConfigured))
	}
	return victims, nil
}

// standingLocked leaves out the rigs that are closing, whose memory is as good as free.
func (c *capacity) standingLocked() []*claim {
	return slices.DeleteFunc(slices.Collect(maps.Keys(c.claims)), func(claim *claim) bool { return claim.in.life.Err() != nil })
}

// usedLocked sums the rigs. Pooled machines are left out, since a rig that is
// admitted takes one over, and the pools stop refilling as the budget fills.
func (c *capacity) usedLocked() (configured, resident uint64) {
	for _, claim := range c.standingLocked() {
		configured += claim.configured
		resident += claim.resident
	}
	return configured, resident
}

func (c *capacity) release(claim *claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.claims, claim)
}

// free gives the bytes left in the budget, or that can still be promised if fewer.
func (c *capacity) free() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	configured, resident := c.usedLocked()
	return min(c.budget-min(c.budget, resident+c.pooled), c.maxConfigured-configured)
}

// hasRoom says whether a pool may add a machine.
func (c *capacity) hasRoom() bool {
	return c.free() >= uint64(terminalModel.Defaults().Size.MemoryMB)<<20
}

// watch measures every machine until ctx ends.
func (c *capacity) watch(ctx context.Context, pooled func() []*machine.Machine) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(measureInterval):
			c.measure(pooled())
		}
	}
}

func (c *capacity) measure(pooled []*machine.Machine) {
	c.mu.Lock()
	claims := c.standingLocked()
	c.mu.Unlock()
	c.relieveDisk(claims)
	// A machine that cannot be measured has just died.
	measured := map[*claim]uint64{}
	for _, claim := range claims {
		if m := claim.in.currentMachine(); m != nil {
			measured[claim], _ = m.Memory()
		}
	}
	var pooledBytes uint64
	for _, m := range pooled {
		bytes, _ := m.Memory()
		pooledBytes += bytes
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for claim, bytes := range measured {
		claim.resident = bytes
	}
	c.pooled = pooledBytes
	c.relieveMemoryLocked()
}
