package e2e

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func machinesOf(t *testing.T, daemon *stack.Daemon) []stack.Process {
	t.Helper()
	return slices.DeleteFunc(expect.OK(daemon.Descendants()).In(t), func(p stack.Process) bool { return !strings.HasPrefix(p.Name, "qemu") })
}

// filesOf lists the files in a data folder, apart from Redis's, with those that
// have no name and live on only because `rig up` holds them open.
func filesOf(t *testing.T, up *stack.Up) (paths []string) {
	t.Helper()
	assert.NilError(t, filepath.WalkDir(up.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if path == filepath.Join(up.DataDir, "redis") {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	for _, held := range expect.OK(expect.OK(procfs.NewProc(up.PID())).In(t).FileDescriptorTargets()).In(t) {
		if strings.HasPrefix(held, up.DataDir) && strings.HasSuffix(held, "(deleted)") {
			paths = append(paths, held)
		}
	}
	return paths
}

func TestFiftyOpensGiveOneRigAndClosingLeavesNothing(t *testing.T) {
	t.Parallel()
	up := startUp(t, t.TempDir())
	filesBefore, processesBefore := filesOf(t, up), expect.OK(up.Descendants()).In(t)

	request := schema.OpenRequest{Surface: schema.SurfaceTerminal, ConversationID: "crowd"}
	ids := make([]string, 50)
	var opens errgroup.Group
	for i := range ids {
		opens.Go(func() error {
			opened, err := up.Agent.OpenReady(t.Context(), request, func(string) {})
			ids[i] = opened.ID
			return err
		})
	}
	assert.NilError(t, opens.Wait())
	listed := expect.OK(client.Collect(up.Admin.Rigs(t.Context(), client.Filter{}))).In(t)
	if ids = slices.Compact(ids); len(ids) != 1 || len(listed) != 1 || len(machinesOf(t, up.Daemon)) != 1 {
		t.Fatalf("got the ids %v, %d rows and the machines %v; want one of each", ids, len(listed), machinesOf(t, up.Daemon))
	}

	m := machine{listed[0], up.Agent}
	m.run(t, "head -c 1M /dev/urandom >kept && sync; sleep 600 &")
	if closed := expect.OK(up.Agent.Close(t.Context(), m.ID)).In(t); closed.Phase != rig.Closed || closed.CloseReason != rig.Requested {
		t.Errorf("closing gave %+v", closed)
	}
	if after := expect.OK(up.Descendants()).In(t); !slices.Equal(processesBefore, after) {
		t.Errorf("processes went from %v to %v", processesBefore, after)
	}
	if diff := cmp.Diff(filesBefore, filesOf(t, up)); diff != "" {
		t.Errorf("files (-before +after):\n%s", diff)
	}
	_, err := up.Agent.Exec(t.Context(), m.ID, rig.ExecArgs{Command: "true"})
	expect.Code(t, err, rig.RigClosed)
	if next := open(t, up.Agent, request); next.ID == m.ID || next.run(t, "ls") != "" {
		t.Errorf("the conversation's next rig %s is not a fresh one", next.ID)
	}
}

func TestIdleRigParksWakesOnTimeAndIsReaped(t *testing.T) {
	t.Parallel()
	const idleS, parkedFor = 10, 3 * time.Second
	admin := newWorkspace(t)
	expect.OK(admin.ChangeSettings(t.Context(), schema.SettingsChange{IdleS: map[rig.Kind]int{rig.Terminal: idleS}})).In(t)
	m := open(t, admin, schema.OpenRequest{})
	m.run(t, "echo kept >/dev/shm/memory")
	m.await(t, rig.Parked)
	time.Sleep(parkedFor) // The guest's clock has to fall behind.

	before := time.Now()
	clock := time.UnixMilli(expect.OK(strconv.ParseInt(m.run(t, "date +%s%3N"), 10, 64)).In(t))
	if clock.Before(before.Add(-time.Second)) || clock.After(time.Now().Add(time.Second)) {
		t.Errorf("woken at %s, the guest says %s", before, clock)
	}
	expect.Text(t, m.run(t, "cat /dev/shm/memory"), "kept")
	m.await(t, rig.Ready)
	if got := m.await(t, rig.Closed).CloseReason; got != rig.IdleTimeout {
		t.Errorf("close reason is %s", got)
	}
}

func TestTTLEndsEvenABusyRig(t *testing.T) {
	t.Parallel()
	m := open(t, shared.Agent, schema.OpenRequest{Backend: "runc", TTLS: 10})
	_, err := m.api.Exec(t.Context(), m.ID, rig.ExecArgs{Command: "sleep 600"})
	expect.Code(t, err, rig.RigClosed)
	if got := m.await(t, rig.Closed).CloseReason; got != rig.TTLExpired || time.Now().Before(m.ExpiresAt) {
		t.Errorf("closed for %s at %s, with a TTL until %s", got, time.Now(), m.ExpiresAt)
	}
}

func TestRebootFailsTheRigAndSaysSo(t *testing.T) {
	t.Parallel()
	m := open(t, shared.Agent, schema.OpenRequest{})
	_, err := m.api.Exec(t.Context(), m.ID, rig.ExecArgs{Command: "echo b | sudo tee /proc/sysrq-trigger"})
	expect.Code(t, err, rig.RigClosed)
	expect.Text(t, m.await(t, rig.Failed).Detail, "rebooted")
}

func TestAnotherWorkspaceCannotSeeARig(t *testing.T) {
	t.Parallel()
	m := openContainer(t, shared.Agent)
	stranger := newWorkspace(t)
	_, err := stranger.Exec(t.Context(), m.ID, rig.ExecArgs{Command: "true"})
	expect.Code(t, err, rig.NotFound)
	_, err = stranger.Close(t.Context(), m.ID)
	expect.Code(t, err, rig.NotFound)
}
