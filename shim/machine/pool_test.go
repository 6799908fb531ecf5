package machine_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/surface/terminal"
)

func TestPoolHandsOutLiveMachinesAndRefills(t *testing.T) {
	backend, err := machinetest.QEMU()
	if err != nil {
		t.Fatal(err)
	}
	spec := machine.Spec{Surface: terminal.Surface{}, Backend: backend, Size: size, Packs: machinetest.Packs, Guard: egressdns.NewGuard(egressdns.Config{})}
	pool := machine.NewPool(spec, 2, func() bool { return true })
	defer pool.Close()
	if err := pool.Await(t.Context(), func(step string) { t.Log(step) }); err != nil {
		t.Fatal(err)
	}
	full := func() bool { return len(pool.Ready()) == 2 }
	eventually(t, "the pool is full", full)

	waiting := pool.Ready()
	if err := waiting[0].Machine.Destroy(); err != nil {
		t.Fatal(err)
	}
	m, err := pool.Take(t.Context(), func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	if m != waiting[1] {
		t.Error("did not get the pooled machine that is still alive")
	}
	expectRightClock(t, m)

	eventually(t, "the pool is full again", full)
	waiting = pool.Ready()
	if err := pool.Close(); err != nil || slices.ContainsFunc(waiting, func(m *machine.Machine) bool { return !m.Stopped() }) {
		t.Errorf("closing the pool left a machine running: %v", err)
	}
	sh(t, m, "true")
	if err := errors.Join(m.Destroy(), m.Destroy()); err != nil {
		t.Error(err)
	}
}
