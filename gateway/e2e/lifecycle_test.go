package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (m machine) wantReady(t *testing.T) {
	t.Helper()
	if now := expect.OK(m.api.Rig(t.Context(), m.ID)).In(t); now.Phase != rig.Ready {
		t.Errorf("rig %s is %s (%s: %s), want ready", m.ID, now.Phase, now.CloseReason, now.Detail)
	}
}

func (m machine) startJob(t *testing.T, command string) {
	t.Helper()
	expect.OK(m.act(t, "exec", map[string]any{"command": command, "background": true})).In(t)
}

func setIdle(t *testing.T, admin *client.Client, seconds int) {
	t.Helper()
	expect.OK(admin.ChangeSettings(t.Context(), schema.SettingsChange{IdleS: map[rig.Kind]int{rig.Terminal: seconds}})).In(t)
}

func TestParkingStopsTheProcessors(t *testing.T) {
	t.Parallel()
	const idleS, span = 8, time.Second
	up := startUp(t, t.TempDir())
	setIdle(t, up.Admin, idleS)
	m := open(t, up.Admin, schema.OpenRequest{})
	qemu := expect.OK(procfs.NewProc(machinesOf(t, up.Daemon)[0].PID)).In(t)
	used := func() float64 { return expect.OK(qemu.Stat()).In(t).CPUTime() }
	m.run(t, "(while :; do :; done) &")
	m.await(t, rig.Parked)
	before := used()
	time.Sleep(span) // Nothing is to happen.
	if spent := used() - before; spent > 0.025 {
		t.Errorf("a parked machine used %.2f s of processor time in %v", spent, span)
	}
	m.run(t, "true")
	before = used()
	expect.Eventually(t, "the loop runs again", func() bool { return used()-before > 0.2 })
}

func TestAHaltedGuestSaysSoAndFails(t *testing.T) {
	t.Parallel()
	m := open(t, shared.Agent, schema.OpenRequest{})
	halting := make(chan error, 1)
	go func() {
		_, err := m.api.Exec(t.Context(), m.ID, rig.ExecArgs{Command: `sudo python3 -c 'import ctypes; ctypes.CDLL(None).reboot(0xcdef0123)'`})
		halting <- err
	}()
	expect.Eventually(t, "the rig says that it is not answering", func() bool {
		return expect.OK(m.api.Rig(t.Context(), m.ID)).In(t).Detail != ""
	})
	_, err := m.act(t, "exec", map[string]any{"command": "true"})
	expect.Code(t, err, rig.Unavailable)
	expect.Text(t, m.await(t, rig.Failed).Detail, "did not answer for 30 seconds")
	expect.Code(t, <-halting, rig.RigClosed)
}

func TestPinsAndEviction(t *testing.T) {
	t.Parallel()
	up := startUp(t, t.TempDir(), "--allow-backend", "runc", "--memory-budget", "600MiB")
	request := schema.OpenRequest{Surface: schema.SurfaceTerminal, Backend: "runc"}
	next := func(t *testing.T) machine { return open(t, up.Admin, request) }

	t.Run("pins", func(t *testing.T) {
		setIdle(t, up.Admin, 3)
		working := next(t)
		working.startJob(t, "until [ -e stop ]; do sleep 0.1; done")
		held := next(t)
		held.take(t, false)
		watched := next(t)
		viewer := expect.OK(up.Admin.Watch(t.Context(), watched.ID, schema.LinkRequest{Lane: schema.LaneWatch})).In(t)
		typing := next(t)
		shell := expect.OK(up.Admin.Terminal(t.Context(), typing.ID, 80, 24)).In(t)
		next(t).await(t, rig.Closed)
		pinned := []machine{working, held, watched, typing}
		for _, m := range pinned {
			m.wantReady(t)
		}
		working.run(t, "touch stop")
		held.handBack(t)
		_, _ = viewer.Close(), shell.Close()
		for _, m := range pinned {
			expect.Same(t, m.await(t, rig.Closed).CloseReason, rig.IdleTimeout)
		}
	})

	t.Run("eviction", func(t *testing.T) {
		setIdle(t, up.Admin, 3600)
		operator := up.Admin.WithToken(up.Credentials.OperatorToken)
		hold := func(m machine, mb int) machine {
			m.run(t, fmt.Sprintf("head -c %dM /dev/zero >>/dev/shm/ballast", mb))
			return m
		}
		awaitFull := func() {
			// A new terminal counts as 85 MB, and so one that is not yet measured too.
			expect.Eventually(t, "the budget is nearly used", func() bool { return expect.OK(operator.Hosts(t.Context())).In(t).Hosts[0].FreeMemoryMB < 80 })
		}
		working, older, newer := next(t), next(t), next(t)
		hold(working, 145).startJob(t, "sleep 600")
		hold(newer, 190)
		hold(older, 190)
		newer.run(t, "true")
		awaitFull()
		newest := next(t)
		expect.Text(t, older.await(t, rig.Closed).Detail, "evicted for memory", "a new rig needed room")
		newer.take(t, false)
		hold(newest, 190).take(t, false)
		awaitFull()
		_, err := up.Admin.Open(t.Context(), request, 0)
		expect.Code(t, err, rig.NoCapacity)

		newest.handBack(t)
		hold(working, 100)
		expect.Text(t, newest.await(t, rig.Closed).Detail, "rigs had grown past")
		working.wantReady(t)
		newer.wantReady(t)
	})
}
