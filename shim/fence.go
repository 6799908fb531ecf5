package shim

import (
	"context"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// fence enforces the control that gateways decide for one rig.
type fence struct {
	// handOver readies the machine for a new control, once barred calls have ended.
	handOver func(before, after link.Control)

	mu      sync.Mutex // guards the rest
	control link.Control
	// settled is closed once the newest control is in full force.
	settled chan struct{}
	// changed is closed and replaced with each control.
	changed chan struct{}
	passes  map[*pass]struct{}
	// requestedUntil is when the standing request for a person ends.
	requestedUntil time.Time
	// told and resumed hold the actors who, since control was last given up, have
	// had a note of it, and have gone back to work.
	told, resumed map[string]bool
}

// pass is a call that the fence let through.
type pass struct {
	actor  string
	access rig.Access
	cancel context.CancelCauseFunc
	done   chan struct{}
}

func newFence(handOver func(before, after link.Control)) *fence {
	f := &fence{
		handOver: handOver, settled: make(chan struct{}), changed: make(chan struct{}),
		passes: map[*pass]struct{}{}, told: map[string]bool{}, resumed: map[string]bool{},
	}
	close(f.settled)
	return f
}

func (f *fence) current() link.Control {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.control
}

// pins reports whether a person holds the rig or is awaited.
func (f *fence) pins() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.control.Holder != "" || time.Now().Before(f.requestedUntil)
}

// set returns once control, or a newer one, is in full force.
func (f *fence) set(ctx context.Context, control link.Control) error {
	f.mu.Lock()
	f.adoptLocked(control)
	settled := f.settled
	f.mu.Unlock()
	return await(ctx, settled)
}

func (f *fence) adoptLocked(control link.Control) {
	before := f.control
	if control.Epoch <= before.Epoch {
		return
	}
	pending := []chan struct{}{f.settled}
	for p := range f.passes {
		if control.Bars(p.actor, p.access) {
			p.cancel(control.Refusal())
			pending = append(pending, p.done)
		}
	}
	clear(f.told)
	clear(f.resumed)
	close(f.changed)
	settled := make(chan struct{})
	f.control, f.settled, f.changed, f.requestedUntil = control, settled, make(chan struct{}), time.Time{}
	go func() {
		defer close(settled)
		for _, done := range pending {
			<-done
		}
		f.handOver(before, control)
	}()
}

// guard runs work unless control bars it, and cancels it if control comes to.
func (f *fence) guard(ctx context.Context, actor link.Actor, access rig.Access, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p := &pass{actor: actor.ID, access: access, cancel: cancel, done: make(chan struct{})}
	settled, err := f.admit(p, actor.Control)
	if err != nil {
		return err
	}
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.passes, p)
		close(p.done)
	}()
	if err = await(ctx, settled); err == nil {
		err = work(ctx)
	}
	if cause := context.Cause(ctx); err != nil && rig.HasCode(cause, rig.ControlHeld) {
		return rig.Errorf(rig.ControlHeld, "the action was cancelled, and may have run in part: %v", cause)
	}
	return err
}

// admit also takes up the control under which the call was admitted, in case
// word of it has not come.
func (f *fence) admit(p *pass, admittedUnder link.Control) (settled chan struct{}, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.adoptLocked(admittedUnder)
	switch {
	case f.control.Bars(p.actor, p.access):
		return nil, f.control.Refusal()
	case p.access == rig.Mutate && admittedUnder.Epoch < f.control.Epoch && f.control.Holder != p.actor:
		return nil, rig.Errorf(rig.ControlHeld, "the control of %s ended while this action was on its way, so it was not run; look at the rig again", f.control.Name)
	case p.access == rig.Mutate:
		f.resumed[p.actor] = true
	}
	f.passes[p] = struct{}{}
	return f.settled, nil
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
