package faults

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/shim/rig"
)

// trial is a fleet under load.
type trial struct {
	*fleet
	*load
	dice   *rand.Rand
	doomed map[string]bool
}

func TestFaultsUnderLoad(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	x := &trial{fleet: f, load: startLoad(t, newUsers(t, f)), dice: rand.New(rand.NewPCG(*seed, 0)), doomed: map[string]bool{}}
	faults := []struct {
		name   string
		inject func(*testing.T)
	}{
		{"kill gateways", x.killGateways},
		{"kill a shim", x.killShim},
		{"kill a machine", x.killMachine},
		{"kill Redis", x.killRedis},
		{"promote a lagging replica", x.failOver},
		{"cut a link briefly", x.cutBriefly},
		{"cut a link past its lease", x.cutPastLease},
	}
	for _, i := range x.dice.Perm(len(faults)) {
		x.awaitWork(t)
		began := time.Now()
		t.Logf("seed %d: %s", *seed, faults[i].name)
		faults[i].inject(t)
		x.awaitWork(t)
		expect.Success(t, "the fleet shows what users were told", func() error {
			e, err := x.gather(t.Context(), x.doomed)
			return errors.Join(err, e.checkLogs(), e.checkFates())
		})
		t.Logf("whole again after %.1f s", time.Since(began).Seconds())
	}
	x.stop()
	for i := range x.desks {
		// One more command shows every mark.
		_, err := x.act(x.desks[i].rig.Load().ID)
		assert.NilError(t, err)
	}
	for id, r := range x.atRest(t).rigs {
		if !r.Phase.Ended() {
			x.close(id)
		}
	}
	e := x.atRest(t)
	assert.NilError(t, errors.Join(e.checkRuns(), e.checkNumbers(), e.checkControl()))
	t.Logf("%d rigs, %d acknowledged commands, %d requests in the control history, %d of them retried", len(e.rigs), len(e.actions), len(e.control), x.retried.Load())
	if x.retried.Load() == 0 {
		t.Error("no request met a fault")
	}
	e.provesChecks(t)
}

func (x *trial) atRest(t *testing.T) (e evidence) {
	t.Helper()
	expect.Success(t, "the fleet is at rest", func() (err error) {
		if e, err = x.gather(t.Context(), x.doomed); err != nil {
			return err
		}
		e.machines = map[string]int{}
		for name, h := range x.hosts {
			e.machines[name] = len(h.machines(t))
		}
		e.events, err = x.events(t.Context(), x.adminToken)
		return errors.Join(err, e.checkLogs(), e.checkFates(), e.checkEvents(), e.checkMachines())
	})
	return e
}

// victim picks the host of a rig in steady use.
func (x *trial) victim() *host {
	return x.hosts[x.desks[x.dice.IntN(len(x.desks))].rig.Load().Host]
}

// doom waits until a host's rigs have all ended, and excuses that.
func (x *trial) doom(t *testing.T, h *host, rigs map[string]rig.Rig) {
	t.Helper()
	expect.Eventually(t, "the rigs of "+h.name+" fail", func() bool {
		ended := true
		for id, r := range expect.OK(x.rigs(t.Context())).In(t) {
			if _, before := rigs[id]; r.Host == h.name && !rigs[id].Phase.Ended() {
				x.doomed[id], ended = r.Phase == rig.Failed, ended && (r.Phase.Ended() || !before)
			}
		}
		return ended
	})
}

func awaitGone(t *testing.T, machines []stack.Process) {
	t.Helper()
	expect.Eventually(t, "the machines are gone", func() bool { return !slices.ContainsFunc(machines, stack.Process.Running) })
}

// killGateways leaves one at a time to carry on, and then kills that too.
func (x *trial) killGateways(t *testing.T) {
	order := x.dice.Perm(len(x.gateways))
	for n, i := range order {
		if x.gateways[i].kill(); n < len(order)-1 {
			x.awaitWork(t)
		}
	}
	for _, i := range order {
		x.gateways[i].start(t)
	}
}

func (x *trial) killShim(t *testing.T) {
	h := x.victim()
	machines := h.machines(t)
	h.kill()
	awaitGone(t, machines)
	rigs := expect.OK(x.rigs(t.Context())).In(t)
	h.start(t)
	x.doom(t, h, rigs)
}

func (x *trial) killMachine(t *testing.T) {
	// A machine that is being closed anyway would prove nothing.
	x.visiting.Lock()
	defer x.visiting.Unlock()
	h := x.victim()
	before, machines := expect.OK(x.rigs(t.Context())).In(t), h.machines(t)
	machines[x.dice.IntN(len(machines))].Kill()
	expect.Eventually(t, "a rig fails", func() bool {
		for id, r := range expect.OK(x.rigs(t.Context())).In(t) {
			if r.Phase == rig.Failed && before[id].Phase == rig.Ready {
				x.doomed[id] = true
				return true
			}
		}
		return false
	})
}

func (x *trial) killRedis(t *testing.T) {
	x.redis.kill()
	time.Sleep(2 * time.Second) // The outage.
	x.redis.start(t)
}

func (x *trial) cutBriefly(*testing.T) {
	h := x.victim()
	h.in.cut()
	h.out.cut()
	time.Sleep(7 * time.Second) // Long enough for calls to time out.
	h.in.heal()
	h.out.heal()
}

func (x *trial) cutPastLease(t *testing.T) {
	h := x.victim()
	h.in.cut()
	h.out.cut()
	machines := h.machines(t)
	x.doom(t, h, expect.OK(x.rigs(t.Context())).In(t))
	if !slices.ContainsFunc(machines, stack.Process.Running) {
		t.Error("a shim that was cut off did not keep its machines")
	}
	h.in.heal()
	h.out.heal()
	awaitGone(t, machines)
}
