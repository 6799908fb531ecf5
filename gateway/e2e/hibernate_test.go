package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func setHibernate(t *testing.T, admin *client.Client, idleS int) {
	t.Helper()
	expect.OK(admin.ChangeSettings(t.Context(), schema.SettingsChange{Hibernate: new(true), IdleS: map[rig.Kind]int{rig.Terminal: idleS}})).In(t)
}

// count starts a counter that does not pin the rig.
func (m machine) count(t *testing.T) tally {
	t.Helper()
	m.run(t, "("+counterJob+") >/dev/null 2>&1 & until [ -s /tmp/count ]; do sleep 0.1; done")
	return m.tally(t)
}

func (m machine) awaitHibernation(t *testing.T) {
	t.Helper()
	var now rig.Rig
	expect.Eventually(t, "the rig hibernates", func() bool {
		now = expect.OK(m.api.Rig(t.Context(), m.ID)).In(t)
		return now.Detail == "hibernated" || now.Phase.Ended()
	})
	if now.Phase != rig.Parked {
		t.Fatalf("the rig is %s: %s", now.Phase, now.Detail)
	}
}

func hibernatedFiles(t *testing.T, up *stack.Up) int {
	t.Helper()
	return len(slices.DeleteFunc(filesOf(t, up), func(path string) bool { return !strings.Contains(path, "/hibernated-") }))
}

func TestHibernation(t *testing.T) {
	t.Parallel()
	up := startUpWith(t, plain(t), t.TempDir(), "--allow-backend", "runc", "--memory-budget", "700MiB", "--memory-overcommit", "8", "--hibernation-disk", "150MiB")
	setHibernate(t, up.Admin, 2)

	t.Run("an idle rig holds no process, and wakes as it was", func(t *testing.T) {
		// While the archive fails, the rig stays parked.
		obstacle := filepath.Join(up.DataDir, "archive", "disks")
		assert.NilError(t, os.MkdirAll(filepath.Dir(obstacle), 0o700))
		assert.NilError(t, os.WriteFile(obstacle, nil, 0o600))
		m := open(t, up.Admin, schema.OpenRequest{Env: rig.Env{"FLAVOUR": "mint"}}).closing(t)
		before := m.count(t)
		keyed, once := client.WithIdempotencyKey(t.Context(), "once"), execAction("echo ran >>runs; hostname")
		first := expect.OK(m.api.Act(keyed, m.ID, once, nil)).In(t)
		name := m.run(t, "hostname")
		expect.Eventually(t, "a save fails", func() bool { return strings.Contains(up.Stderr.String(), "save or load a hibernated machine") })
		assert.NilError(t, os.Remove(obstacle))
		m.awaitHibernation(t)
		expect.Same(t, []int{len(machinesOf(t, up.Daemon)), hibernatedFiles(t, up)}, []int{0, 1})
		expect.Same(t, expect.OK(m.api.Act(keyed, m.ID, once, nil)).In(t).Seq, first.Seq)
		expect.Same(t, m.run(t, "echo $FLAVOUR $(hostname) $(cat runs)"), "mint "+name+" ran")
		m.wantCounting(t, before)

		m.awaitHibernation(t)
		s := openShell(t, m, 80, 24)
		s.enter(t, "cat runs; exit 3")
		s.wantExit(t, 3)
		expect.Text(t, s.screen.String(), "ran")

		m.awaitHibernation(t)
		expect.OK(m.api.Close(t.Context(), m.ID)).In(t)
		expect.Same(t, hibernatedFiles(t, up), 0)
	})

	t.Run("one that cannot be saved closes with the cause", func(t *testing.T) {
		container := openContainer(t, up.Admin)
		m := open(t, up.Admin, schema.OpenRequest{})
		m.run(t, "head -c 5M /dev/urandom >noise; for i in {1..32}; do cat noise; done | dd of=large bs=1M iflag=fullblock oflag=direct")
		closed := m.await(t, rig.Closed)
		expect.Text(t, fmt.Sprint(closed.CloseReason, closed.Detail), "idleTimeout", "could not hibernate", "--hibernation-disk")
		expect.Same(t, hibernatedFiles(t, up), 0)
		expect.Same(t, container.await(t, rig.Closed).CloseReason, rig.IdleTimeout)
	})

	t.Run("an evicted rig wakes once there is room", func(t *testing.T) {
		setHibernate(t, up.Admin, 3600)
		m := open(t, up.Admin, schema.OpenRequest{}).closing(t)
		before := m.count(t)
		large := open(t, up.Admin, schema.OpenRequest{Backend: "runc", MemoryMB: 4096})
		large.startJob(t, "head -c 670M /dev/zero >/dev/shm/ballast; sleep 600")
		m.awaitHibernation(t)
		large.run(t, "until [ $(stat -c %s /dev/shm/ballast) = $((670 << 20)) ]; do sleep 0.1; done")
		operator := up.Admin.WithToken(up.Credentials.OperatorToken)
		expect.Eventually(t, "the budget is nearly used", func() bool { return expect.OK(operator.Hosts(t.Context())).In(t).Hosts[0].FreeMemoryMB < 40 })
		keyed := client.WithIdempotencyKey(t.Context(), "wake")
		_, err := m.api.Act(keyed, m.ID, execAction("true"), nil)
		expect.Code(t, err, rig.NoCapacity)
		expect.OK(up.Admin.Close(t.Context(), large.ID)).In(t)
		expect.OK(m.api.Act(keyed, m.ID, execAction("true"), nil)).In(t)
		m.wantCounting(t, before)
	})
}
