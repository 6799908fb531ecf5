package shim

import (
	"context"
	"fmt"
	"time"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// probeInterval is how often an awake guest is asked for a sign of life.
	probeInterval = 3 * time.Second
	// A guest that leaves that unanswered takes no actions after silentAfterS
	// seconds, and fails after hungAfterS.
	silentAfterS = 10
	hungAfterS   = 30
	// maxPollGap is the longest that an unused guest is left unasked.
	maxPollGap  = time.Minute
	maxClockLag = 2 * time.Second
)

var (
	errSilent = rig.Errorf(rig.Unavailable, "the machine is not answering, so the action was not run; the rig fails if that lasts %d seconds", hungAfterS)
	errHung   = fmt.Errorf("the machine did not answer for %d seconds, as when its guest halts, hangs or takes down its own network", hungAfterS)
)

// tend parks the rig while it is unused, and ends it once it is idle or hung.
func (in *instance) tend() {
	var probed time.Time
	for next, began := in.request.Idle, time.Now(); pace.Sleep(in.life, min(next, probeInterval)) == nil; {
		in.heedCalendar(&began)
		if m := in.awakeMachine(); m != nil && in.pollDue(&probed) {
			if err := in.probe(m); err != nil {
				in.fail(err)
			}
		}
		next = in.checkIdle()
	}
}

// heedCalendar makes up for a host that was suspended, as its timers and its
// guests' clocks then stand still. set is when the guest's was last right.
func (in *instance) heedCalendar(set *time.Time) {
	now := time.Now()
	if now.Round(0).After(in.request.ExpiresAt) {
		in.close(rig.TTLExpired)
	}
	if lost := now.Round(0).Sub(*set) - now.Sub(*set); lost > maxClockLag {
		*set = now
		if m := in.awakeMachine(); m != nil && m.Guest != nil {
			go func() { _ = m.Guest.SetClock(in.life) }() // A guest that fails here fails its probe too.
		}
	}
}

// pollDue reports whether to ask the guest again, and if so notes it in last.
// The gaps double while a rig is unused, or a hundred idle ones would fill a host's cores.
func (in *instance) pollDue(last *time.Time) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.pinnedLocked() && time.Since(*last) < min(last.Sub(in.lastUsed), maxPollGap) {
		return false
	}
	*last = time.Now()
	return true
}

// probe waits for a sign of life. It counts ticks and reads no clock, so that
// time in which the host stood still is not held against the guest.
func (in *instance) probe(m *machine.Machine) error {
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		for in.askForWork(m) != nil && !m.Stopped() && pace.Sleep(in.life, time.Second) == nil {
			continue // A broken connection is dialled again.
		}
	}()
	seconds := time.NewTicker(time.Second)
	defer seconds.Stop()
	for waited := 1; waited <= hungAfterS; waited++ {
		select {
		case <-answered:
			in.setSilent(false)
			return nil
		case <-seconds.C:
			// A capture holds the machine still, which is not its guest's doing.
			in.power.Lock()
			in.power.Unlock()
			in.setSilent(waited >= silentAfterS)
		}
	}
	return errHung
}

// askForWork learns whether the rig's background processes have ended. A guest
// can lie, but only to prolong what an action started, and never past the TTL.
func (in *instance) askForWork(m *machine.Machine) error {
	in.mu.Lock()
	starts := in.starts
	in.mu.Unlock()
	working, err := m.Working(in.life)
	in.mu.Lock()
	defer in.mu.Unlock()
	if err == nil && !working && starts > 0 {
		in.starts, in.lastUsed = in.starts-starts, time.Now()
	}
	return err
}

// noteStart comes after an attempt to start a background process.
func (in *instance) noteStart() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.starts++
}

const silentDetail = "the machine is not answering"

func (in *instance) isSilent() bool { return in.currentStatus().Detail == silentDetail }

func (in *instance) setSilent(silent bool) {
	in.update(func(s *link.Status) {
		if s.Phase != rig.Ready {
			return
		}
		if s.Detail = ""; silent {
			s.Detail = silentDetail
		}
	})
}

// pinnedLocked reports whether the rig may be neither parked, reaped nor evicted.
// Viewers, shells and connections to its ports are uses, as actions are.
func (in *instance) pinnedLocked() bool {
	return in.machine == nil || in.uses > 0 || in.starts > 0 || in.fence.pins()
}

// checkIdle parks, hibernates or closes an unused rig, and says when to look again.
func (in *instance) checkIdle() time.Duration {
	in.power.Lock()
	defer in.power.Unlock()
	in.mu.Lock()
	disowned, hibernates := in.disowned.Load(), in.hibernates()
	if in.pinnedLocked() && !disowned {
		in.lastUsed = time.Now()
	}
	m, window, unused := in.machine, in.request.Idle, time.Since(in.lastUsed)
	if unused >= 2*window && !hibernates {
		in.close(rig.IdleTimeout)
	}
	in.mu.Unlock()
	if unused < window && !disowned {
		return window - unused
	}
	if in.park(m) == nil && unused >= 2*window {
		if time.Since(in.hibernated) >= window {
			in.hibernate(ending{reason: rig.IdleTimeout})
			in.hibernated = time.Now()
		}
		return window
	}
	return 2*window - unused
}

// park fails a rig whose machine does not stop. It needs power.
func (in *instance) park(m *machine.Machine) error {
	if in.currentStatus().Phase == rig.Ready && in.life.Err() == nil {
		if err := m.Pause(in.life); err != nil {
			in.fail(m.Explain(err))
		} else {
			in.enter(rig.Parked, "")
		}
	}
	return context.Cause(in.life)
}

// wake gives the machine, running. It is nil while the rig is provisioning.
func (in *instance) wake() (*machine.Machine, error) {
	in.mu.Lock()
	in.rouse()
	in.mu.Unlock()
	in.power.Lock()
	defer in.power.Unlock()
	in.heedEviction()
	err := context.Cause(in.life)
	switch m := in.currentMachine(); {
	case err != nil || in.currentStatus().Phase != rig.Parked:
	case m == nil:
		err = in.revive()
	default:
		err = in.resume(m)
	}
	return in.currentMachine(), err
}

// resume fails a rig that does not come back with its clock set. It needs power.
func (in *instance) resume(m *machine.Machine) error {
	if in.life.Err() != nil {
		return context.Cause(in.life) // It may be running on another host.
	}
	ctx, cancel := context.WithTimeoutCause(in.life, hungAfterS*time.Second, errHung)
	defer cancel()
	if err := m.Wake(ctx); err != nil {
		in.fail(m.Explain(err))
		return context.Cause(in.life)
	}
	in.enter(rig.Ready, "")
	return nil
}
