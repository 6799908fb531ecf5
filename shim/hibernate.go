package shim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

const (
	hibernatedDetail = "hibernated"
	// storageTimeout bounds putting a machine on disk, and bringing it back.
	storageTimeout = 10 * time.Minute
)

var errNoBases = rig.Errorf(rig.Unsupported, "root disks are kept in the archive, and its host was started without --archive")

// asleepError refuses a call that never reached the machine, and so can be retried.
type asleepError struct{ error }

func (e asleepError) Unwrap() error { return e.error }

// berth is what a rig needs of its host to save its machine and load it again.
type berth struct {
	claim    *claim
	capacity *capacity
	cellar   *cellar
	spec     machine.Spec
	bases    pack.Bases
}

// berthFor is nil on a backend that cannot save a machine.
func (s *Shim) berthFor(c *claim) *berth {
	request := &c.in.request
	i := slices.IndexFunc(s.backends, func(b backend.Backend) bool { return b.Name() == request.Backend })
	if i < 0 || machine.CanCapture(s.backends[i]) != nil {
		return nil
	}
	return &berth{claim: c, capacity: s.capacity, cellar: s.cellar, spec: s.savedSpec(request, s.backends[i]), bases: s.snapshots.bases(*request)}
}

func (s *Shim) savedSpec(request *link.OpenRequest, b backend.Backend) machine.Spec {
	guard := s.supply.guard
	return machine.Spec{Surface: trusting(surfaces[request.Model], s.supply.devRoot, guard.Authorities()), Backend: b, Size: request.Size, Guard: guard}
}

func (in *instance) hibernates() bool {
	return in.berth != nil && in.request.Hibernate && !in.disowned.Load()
}

// evictLocked takes the rig's memory, which its host already counts as free.
func (in *instance) evictLocked(end ending) {
	if !in.hibernates() {
		in.end(end)
		return
	}
	in.eviction = &end
	go func() {
		in.power.Lock()
		defer in.power.Unlock()
		in.heedEviction()
	}()
}

// heedEviction needs power.
func (in *instance) heedEviction() {
	in.mu.Lock()
	end := in.eviction
	in.eviction = nil
	in.mu.Unlock()
	if end != nil {
		in.hibernate(*end)
	}
}

// hibernate puts the machine on disk, or else ends the rig as fallback says. Unless
// that is an eviction, it gives way to any use, and leaves the rig parked after a
// failure that may pass. It needs power.
func (in *instance) hibernate(fallback ending) {
	ctx, cancel := context.WithTimeout(in.life, storageTimeout)
	defer cancel()
	in.mu.Lock()
	m, wanted := in.machine, !fallback.evicted && in.pinnedLocked()
	if !fallback.evicted {
		in.rouse = cancel
	}
	in.mu.Unlock()
	if m == nil || wanted {
		return
	}
	saved, err := in.putAway(ctx, m)
	if err != nil {
		if errors.Is(ctx.Err(), context.Canceled) {
			return
		}
		cause := storageFailure(in, err)
		if fallback.evicted || cause.Code == rig.NoCapacity || cause.Code == rig.Unsupported {
			fallback.detail = fmt.Sprintf("%s; it could not hibernate: %v", cmp.Or(fallback.detail, "closed as idle"), cause)
			in.end(fallback)
		}
		return
	}
	in.setDormant(saved)
	in.mu.Lock()
	in.machine = nil
	in.mu.Unlock()
	in.cast.SetScreen(nil)
	in.cast.SetRecorder(nil)
	in.unreleased.Store(nil)
	in.letGo()
	in.berth.capacity.release(in.berth.claim)
	in.enter(rig.Parked, hibernatedDetail)
}

// storageFailure logs a cause that may name the bucket or a path.
func storageFailure(in *instance, err error) *rig.Error {
	if worded, ok := errors.AsType[*rig.Error](err); ok {
		return worded
	}
	slog.Warn("save or load a hibernated machine", "rig", in.request.ID, "error", err)
	return rig.Errorf(rig.Unavailable, "its host failed to save or load the machine, and has logged the cause")
}

func (in *instance) putAway(ctx context.Context, m *machine.Machine) (*dormant, error) {
	b := in.berth
	if b.bases.Bucket == nil {
		return nil, errNoBases
	}
	if err := cmp.Or(b.cellar.check(1), in.park(m)); err != nil {
		return nil, err
	}
	if err := b.cellar.saves.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer b.cellar.saves.Release(1)
	capture, err := m.Capture(ctx)
	if err != nil {
		return nil, err
	}
	defer capture.Close()
	needs, err := capture.Pin(ctx, b.bases)
	if err != nil {
		return nil, err
	}
	return b.cellar.store(needs, func(to io.Writer) error {
		_, err := capture.Save(ctx, to, b.bases)
		return err
	})
}

// setDormant discards what the rig had on disk. It needs power.
func (in *instance) setDormant(next *dormant) {
	in.mu.Lock()
	last := in.dormant
	in.dormant = next
	in.mu.Unlock()
	if last != nil {
		last.discard()
	}
}

// revive brings the machine back from disk, where it stays after any failure.
// It needs power.
func (in *instance) revive() error {
	b := in.berth
	if err := b.capacity.readmit(b.claim, in.dormant.needs.LoadedBytes); err != nil {
		return asleepError{fmt.Errorf("wake the hibernated rig: %w", err)}
	}
	ctx, cancel := context.WithTimeout(in.life, storageTimeout)
	defer cancel()
	var capture *machine.Capture
	err := in.dormant.read(func(from io.Reader) (err error) {
		capture, err = b.spec.Load(ctx, from, b.bases, func(string) {})
		return err
	})
	if capture != nil {
		defer capture.Close()
	}
	if err == nil {
		err = in.continueFrom(capture)
	}
	if in.life.Err() != nil {
		return context.Cause(in.life)
	} else if err != nil {
		b.capacity.release(b.claim)
		return asleepError{rig.Errorf(rig.Unavailable, "the rig stays hibernated: %v", storageFailure(in, err))}
	}
	in.setDormant(nil)
	return nil
}

func (in *instance) continueFrom(capture *machine.Capture) error {
	ctx, cancel := context.WithTimeoutCause(in.life, 4*hungAfterS*time.Second, errHung)
	defer cancel()
	m, err := capture.Continue(ctx, in.setUpGate)
	if err != nil {
		return fmt.Errorf("start the saved machine: %w", err)
	}
	in.adopt(m)
	return nil
}

// readmit is admit for a rig that wakes, which may evict as an open does.
func (c *capacity) readmit(wanted *claim, loaded uint64) error {
	c.mu.Lock()
	wanted.waking, wanted.resident = true, wanted.configured/link.FreshShare+loaded
	c.mu.Unlock()
	if err := c.check(wanted); err != nil {
		return err
	}
	return c.admit(wanted)
}
