package shim

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
)

const (
	measureInterval = 3 * time.Second
	// diskFloor is the free disk below which no rig is admitted.
	diskFloor = 1 << 30
	// freshShare: until it is measured, a machine counts as this fraction of its size.
	freshShare = 6
)

// capacity admits rigs while memory and disk last.
type capacity struct {
	dataDir       string
	budget        uint64
	maxConfigured uint64

	mu     sync.Mutex // guards the rest, and each claim's resident
	claims map[*claim]struct{}
	pooled uint64
	// freed is closed, and replaced, when room may have appeared.
	freed chan struct{}
}

// claim is one rig's share of the host.
type claim struct {
	configured, resident uint64
	machine              atomic.Pointer[machine.Machine]
	// overflowed is signalled when the rig must end to free the host's disk.
	overflowed chan struct{}
	// diskAtEase is what the rig took when the host last had diskFloor free. It
	// belongs to the goroutine that watches.
	diskAtEase uint64
}

func newCapacity(options Options) (*capacity, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, fmt.Errorf("measure the host: %w", err)
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return nil, fmt.Errorf("measure the host: %w", err)
	}
	return &capacity{
		dataDir:       options.DataDir,
		budget:        options.MemoryBudget,
		maxConfigured: uint64(float64(*memory.MemTotalBytes) * options.Overcommit),
		claims:        map[*claim]struct{}{},
		freed:         make(chan struct{}),
	}, nil
}

// admit claims room for a rig, queueing until the deadline if there is none.
func (c *capacity) admit(ctx context.Context, size rig.Size, deadline time.Time, queued func()) (*claim, error) {
	configured := uint64(size.MemoryMB) << 20
	wanted := &claim{configured: configured, resident: configured / freshShare, overflowed: make(chan struct{}, 1)}
	for {
		freed, err := c.tryAdmit(wanted)
		if err == nil {
			return wanted, nil
		}
		if !time.Now().Before(deadline) || configured > c.maxConfigured || wanted.resident > c.budget {
			return nil, err
		}
		queued()
		select {
		case <-freed:
		case <-time.After(time.Until(deadline)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *capacity) tryAdmit(wanted *claim) (freed <-chan struct{}, err error) {
	disk, err := freeDisk(c.dataDir)
	c.mu.Lock()
	defer c.mu.Unlock()
	configured, resident := c.usedLocked()
	switch {
	case err != nil:
	case disk < diskFloor:
		err = rig.Errorf(rig.NoCapacity, "the host has only %s of disk left", humanize.IBytes(disk))
	case configured+wanted.configured > c.maxConfigured:
		err = rig.Errorf(rig.NoCapacity, "the host has promised %s of its %s of memory; close a rig, ask for less memory_mb, or raise --memory-overcommit",
			humanize.IBytes(configured), humanize.IBytes(c.maxConfigured))
	case resident+wanted.resident > c.budget:
		err = rig.Errorf(rig.NoCapacity, "rigs use %s of the host's memory budget of %s; close a rig, or raise --memory-budget",
			humanize.IBytes(resident), humanize.IBytes(c.budget))
	default:
		c.claims[wanted] = struct{}{}
	}
	return c.freed, err
}

// usedLocked sums the rigs. Pooled machines are left out, since a rig that is
// admitted takes one over, and the pools stop refilling as the budget fills.
func (c *capacity) usedLocked() (configured, resident uint64) {
	for claim := range c.claims {
		configured += claim.configured
		resident += claim.resident
	}
	return configured, resident
}

func (c *capacity) release(claim *claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.claims, claim)
	c.announceLocked()
}

func (c *capacity) announceLocked() {
	close(c.freed)
	c.freed = make(chan struct{})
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
	claims := slices.Collect(maps.Keys(c.claims))
	c.mu.Unlock()
	c.relieveDisk(claims)
	// A machine that cannot be measured has just died.
	measured := map[*claim]uint64{}
	for _, claim := range claims {
		if m := claim.machine.Load(); m != nil {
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
	c.announceLocked()
}

// freeDisk gives the room on the file system that holds dir, or would.
func freeDisk(dir string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return freeDisk(parent)
	}
	if err != nil {
		return 0, fmt.Errorf("measure the disk under %s: %w", dir, err)
	}
	return stat.Bavail * uint64(stat.Bsize), nil
}
