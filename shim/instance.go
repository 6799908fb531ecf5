package shim

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rigs/rigs/egressdns/allowlist"
	"github.com/rigs/rigs/egressdns/broker"
	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/cast"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
)

// maxUses bounds the actions and shells that run at once in one rig, for agents
// and again for people, so that neither can crowd the other out.
const maxUses = 256

// deathNotice is how long a machine's end can take to show.
const deathNotice = time.Second

// instance is one rig on this host, from provisioning to its end.
type instance struct {
	request link.OpenRequest
	publish func(link.Status)
	ledger  *ledger
	journal *journal
	cast    *cast.Cast
	fence   *fence
	door    *door
	domains *devDomains
	room    bulk.Room
	// berth is nil on a backend that cannot save a machine.
	berth *berth
	// arrivedBy is the attempt that moved the rig here, if one did.
	arrivedBy string
	// installs is nil unless the rig is a device.
	installs *installs
	// ports is nil unless the rig is a terminal.
	ports *ports
	// life ends when the rig starts closing. Its cause is an ending.
	life context.Context
	end  context.CancelCauseFunc
	// settled is closed on leaving rig.Provisioning, and ended once all is gone.
	settled, ended chan struct{}

	// unreleased is the machine, while its last release of input has timed out.
	unreleased atomic.Pointer[machine.Machine]
	// purged is the link.Purge of the last private control.
	purged atomic.Int32

	// disowned is set while Redis does not know the rig, which nothing then pins.
	disowned atomic.Bool

	// recording holds the function that stops it.
	recording atomic.Pointer[func()]

	// power is held, before mu, while the machine is parked, saved or woken.
	power sync.Mutex
	// hibernated is when the rig last tried to hibernate for being idle. It needs power.
	hibernated time.Time
	// letGo destroys the newest machine. It needs power.
	letGo func()

	mu          sync.Mutex // guards the rest
	status      link.Status
	machine     *machine.Machine
	egress      allowlist.List
	egressGiven link.Egress
	loan        loan
	lastUsed    time.Time
	// uses counts what keeps the rig awake, and agentUses those of agents among them.
	uses, agentUses int
	// starts counts the background processes started since the guest last had none.
	starts int
	// deniedAfter hides older refusals of the gate.
	deniedAfter time.Time
	// dormant stands in for machine while the rig is hibernated.
	dormant *dormant
	// eviction is set from one until the rig begins to hibernate.
	eviction *ending
	// rouse abandons the hibernation of an idle rig.
	rouse func()
}

func newInstance(request link.OpenRequest, publish func(link.Status)) (*instance, error) {
	in := &instance{
		request: request, publish: publish, ledger: newLedger(), journal: newJournal(request.Keepsake),
		settled: make(chan struct{}), ended: make(chan struct{}), door: newDoor(), rouse: func() {},
		status: link.Status{Ref: request.Ref, Revision: 1, Phase: rig.Provisioning, Display: request.Model.Defaults().Display},
	}
	in.fence, in.cast = newFence(in.handOver), cast.New(in.status)
	in.life, in.end = context.WithCancelCause(context.Background())
	in.loan.broker = new(broker.Broker)
	return in, errors.Join(in.setEgress(request.Egress), in.setSecrets(request.Secrets))
}

func (in *instance) currentStatus() link.Status {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.status
}

// update changes the status and sends it on its way to a gateway.
func (in *instance) update(change func(*link.Status)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	before := in.status
	if change(&in.status); in.status == before {
		return
	}
	in.status.Revision++
	in.publish(in.status)
	in.cast.SetStatus(in.status)
	if before.Phase == rig.Provisioning && in.status.Phase != rig.Provisioning {
		close(in.settled)
	}
}

func (in *instance) enter(phase rig.Phase, detail string) {
	in.update(func(s *link.Status) { s.Phase, s.Detail = phase, detail })
}

func (in *instance) progress(step string) { in.enter(rig.Provisioning, step) }

func (in *instance) setEgress(egress link.Egress) error {
	list, err := allowlist.Parse(egress.Allow, egress.Deny)
	if err != nil {
		return rig.FieldError("egress", "is not valid: %v", err)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if egress.Revision >= in.egressGiven.Revision {
		in.egress, in.egressGiven = list, egress
		if in.machine != nil && in.machine.Gate != nil {
			in.machine.Gate.SetAllowlist(list)
		}
	}
	return nil
}

func (in *instance) denied() []rig.Denial {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.machine == nil {
		return nil
	}
	return slices.DeleteFunc(in.machine.Denied(), func(d rig.Denial) bool { return !d.At.After(in.deniedAfter) })
}

// ending is why a rig ended. To a caller it is a rig.RigClosed error.
type ending struct {
	reason rig.CloseReason
	// detail is the cause of a failure or an eviction.
	detail  string
	evicted bool
}

func (e ending) Error() string { return e.Unwrap().Error() }

func (e ending) Unwrap() error { return rig.ClosedError(e.reason) }

// close starts ending the rig. The first reason given stands.
func (in *instance) close(reason rig.CloseReason) { in.end(ending{reason: reason}) }

func (in *instance) fail(cause error) {
	in.end(ending{reason: rig.BackendFailure, detail: cause.Error()})
}

// finish publishes the end of a rig whose life is over, unless it goes on elsewhere.
func (in *instance) finish() {
	defer close(in.ended)
	if in.door.moved.Err() != nil {
		return
	}
	end, _ := errors.AsType[ending](context.Cause(in.life))
	in.power.Lock()
	defer in.power.Unlock()
	in.update(func(s *link.Status) {
		s.Phase, s.Detail, s.CloseReason, s.Evicted = rig.Closed, end.detail, end.reason, end.evicted
		if end.reason == rig.BackendFailure && end.detail != "" {
			s.Phase = rig.Failed
			slog.Warn("rig failed", "rig", s.ID, "error", end.detail)
		}
	})
}

// currentMachine is nil while the rig is provisioning or hibernated.
func (in *instance) currentMachine() *machine.Machine {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.machine
}

// use runs work on the machine, waking it first and keeping it awake meanwhile.
// The work's context ends with ctx or with the rig.
func (in *instance) use(ctx context.Context, work func(context.Context, *machine.Machine) error) error {
	return in.useBy(ctx, false, work)
}

func (in *instance) useBy(ctx context.Context, agent bool, work func(context.Context, *machine.Machine) error) error {
	if err := in.pin(agent); err != nil {
		return err
	}
	defer in.unpin(agent)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(in.life, cancel)()
	welcome := in.door.currentWelcome()
	m, err := in.wake()
	if err != nil {
		return err
	}
	defer context.AfterFunc(welcome, cancel)()
	err = work(ctx, m)
	if rig.HasCode(err, rig.OutcomeUnknown) {
		// A dying machine drops its connection just before it is seen to stop.
		select {
		case <-m.Done():
		case <-ctx.Done():
		case <-time.After(deathNotice):
		}
	}
	switch {
	case err == nil:
		return nil
	case in.life.Err() != nil:
		return context.Cause(in.life)
	case m.Stopped():
		return rig.ClosedError(rig.BackendFailure)
	case welcome.Err() != nil:
		return errInterrupted
	case errors.Is(err, context.Canceled):
		return rig.Errorf(rig.ActionFailed, "the caller left, so the action was cancelled")
	}
	return err
}

func (in *instance) pin(agent bool) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.life.Err() != nil:
		return context.Cause(in.life)
	case in.machine == nil && in.dormant == nil:
		return rig.Errorf(rig.StillProvisioning, "the rig is not ready yet: %s", in.status.Detail)
	case agent && in.agentUses >= maxUses, !agent && in.uses-in.agentUses >= maxUses:
		return rig.Errorf(rig.RateLimited, "the rig is already running %d actions", maxUses)
	}
	if in.uses++; agent {
		in.agentUses++
	}
	return nil
}

func (in *instance) unpin(agent bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.uses--; agent {
		in.agentUses--
	}
	in.lastUsed = time.Now()
}
