package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (m machine) snapshot(t *testing.T, request schema.SnapshotRequest) schema.Snapshot {
	t.Helper()
	return m.snapshotIn(t.Context(), t, request)
}

func (m machine) snapshotIn(ctx context.Context, t *testing.T, request schema.SnapshotRequest) schema.Snapshot {
	t.Helper()
	saved := expect.OK(m.api.TakeSnapshot(ctx, m.ID, request)).In(t)
	t.Cleanup(func() { _ = m.api.DeleteSnapshot(context.WithoutCancel(t.Context()), saved.ID) }) // The test may have.
	return saved
}

func restore(t *testing.T, api *client.Client, request schema.OpenRequest) (machine, error) {
	opened, err := api.OpenReady(t.Context(), request, func(string) {})
	if err != nil {
		return machine{}, err
	}
	return machine{opened, api}.closing(t), nil
}

func snapshotsOf(t *testing.T, api *client.Client) (ids []string) {
	t.Helper()
	for _, saved := range expect.OK(client.Collect(api.Snapshots(t.Context()))).In(t) {
		ids = append(ids, saved.ID)
	}
	return ids
}

func (n *nursery) glob(t *testing.T, pattern string) []string {
	t.Helper()
	return expect.OK(filepath.Glob(filepath.Join(n.archive, pattern))).In(t)
}

// stored lists the snapshots in the archive, whole or not.
func (n *nursery) stored(t *testing.T) []string {
	t.Helper()
	return append(n.glob(t, "snapshots/v1/*/*/*"), n.glob(t, ".drafts/*")...)
}

func (n *nursery) testSnapshots(t *testing.T) {
	source := n.fork(t, 1)[0]
	before, ctx := source.tally(t), client.WithIdempotencyKey(t.Context(), "save")
	request := schema.SnapshotRequest{Name: "Signed in"}
	saved := source.snapshotIn(ctx, t, request)
	source.wantCounting(t, before)
	_, err := n.api.TakeSnapshot(t.Context(), source.ID, schema.SnapshotRequest{Name: " signed IN"})
	expect.Code(t, err, rig.Invalid)
	expect.OK(n.api.Close(t.Context(), source.ID)).In(t)
	expect.Same(t, expect.OK(n.api.TakeSnapshot(ctx, source.ID, request)).In(t), saved)

	content := string(expect.OK(os.ReadFile(n.stored(t)[0])).In(t))
	expect.Same(t, saved.Bytes, int64(len(content)))
	if strings.Contains(content, "FLAVOUR") || strings.Contains(content, "rigs-machine") {
		t.Error("the snapshot is stored in the clear")
	}
	for _, path := range expect.OK(filepath.Glob(filepath.Join(n.up.DataDir, "redis/*/*.aof"))).In(t) {
		if strings.Contains(string(expect.OK(os.ReadFile(path)).In(t)), "AGE-SECRET-KEY") {
			t.Error("Redis has the snapshot's key in the clear")
		}
	}

	expect.Text(t, string(expect.OK(os.ReadFile(n.glob(t, "disks/v1/imports/*/bases/*/*")[0])).In(t)[:12]), "rigs-sealed/")

	// An agent gets only those of its hosts that it could grant now.
	expect.OK(n.up.Admin.ChangeSettings(t.Context(), schema.SettingsChange{EgressGrantable: []string{lentHost}})).In(t)
	narrowed := expect.OK(restore(t, n.api, schema.OpenRequest{Snapshot: saved.ID})).In(t)
	expect.Text(t, narrowed.EgressNote, n.shop)
	expect.Same(t, expect.OK(n.api.Egress(t.Context(), narrowed.ID)).In(t).Allow, []string{lentHost})
	expect.OK(n.api.Close(t.Context(), narrowed.ID)).In(t)
	expect.OK(n.up.Admin.ChangeSettings(t.Context(), schema.SettingsChange{EgressGrantable: []string{lentHost, n.shop}})).In(t)

	restored := expect.OK(restore(t, n.api, schema.OpenRequest{Snapshot: "signed in", Env: rig.Env{"MORE": "yes"}})).In(t)
	restored.wantCounting(t, before)
	n.wantInherited(t, restored)
	expect.Same(t, restored.run(t, "cat note; echo $MORE"), "parent\nyes")
	first := restored.log(t)[0]
	expect.Same(t, []any{restored.Snapshot, first.Action, first.Args}, []any{
		saved.ID, "restored", map[string]any{"snapshot": saved.ID, "parent": source.ID, "parent_seq": float64(saved.Seq)},
	})
	for field, request := range map[string]schema.OpenRequest{
		"surface": {Surface: rig.SurfaceBrowser}, "memory_mb": {MemoryMB: 1024}, "snapshot": {ConversationID: n.ConversationID},
	} {
		request.Snapshot = saved.ID
		_, err := restore(t, n.api, request)
		expect.Text(t, fmt.Sprint(err), field+" differs")
	}

	expect.Text(t, n.cli(t, "snapshot"), saved.ID, "Signed in")
	second := machine{rig.Rig{ID: n.cli(t, "open", "--snapshot", saved.ID)}, n.up.Admin}.closing(t)
	n.cli(t, "snapshot", "rm", "signed in")
	expect.Same(t, n.stored(t), nil)
	second.wantCounting(t, before)
}

func (n *nursery) testSnapshotReach(t *testing.T) {
	saved := machine{n.Rig, n.up.Admin}.snapshot(t, schema.SnapshotRequest{Name: "base"})
	expect.Code(t, n.api.DeleteSnapshot(t.Context(), saved.ID), rig.Forbidden)
	elsewhere := expect.OK(n.operator.CreateWorkspace(t.Context(), "elsewhere")).In(t)
	stranger := n.operator.WithToken(elsewhere.AdminToken)
	for _, outsider := range []*client.Client{stranger, n.token(t, "other", ""), n.token(t, "team", "another"), n.token(t, "", n.ConversationID)} {
		expect.Same(t, snapshotsOf(t, outsider), nil)
		for _, reference := range []string{saved.ID, saved.Name} {
			_, err := restore(t, outsider, schema.OpenRequest{Snapshot: reference})
			expect.Code(t, err, rig.NotFound)
			expect.Code(t, outsider.DeleteSnapshot(t.Context(), reference), rig.NotFound)
		}
	}
	expect.Same(t, snapshotsOf(t, n.token(t, "team", n.ConversationID)), []string{saved.ID})

	open(t, stranger, schema.OpenRequest{}).snapshot(t, schema.SnapshotRequest{Name: "base"})
	expect.Same(t, len(n.stored(t)), 2)
	plainCaller{n.up.Credentials.URL, n.up.Credentials.OperatorToken}.want(t, 204, "DELETE /v1/workspaces/"+elsewhere.ID, "")
	expect.Same(t, n.stored(t), []string{filepath.Join(n.archive, "snapshots/v1", n.WorkspaceID, saved.ID, "machine")})
}

func (n *nursery) testSnapshotLimits(t *testing.T) {
	before := n.tally(t)
	n.snapshot(t, schema.SnapshotRequest{TTLS: 1})
	expect.Eventually(t, "the snapshot is swept", func() bool { return len(n.stored(t)) == 0 })
	refused := func(code rig.Code, why string) {
		t.Helper()
		_, err := n.api.TakeSnapshot(t.Context(), n.ID, schema.SnapshotRequest{Name: "same"})
		expect.Code(t, err, code)
		expect.Text(t, fmt.Sprint(err), why)
		expect.Same(t, append(snapshotsOf(t, n.api), n.stored(t)...), nil)
	}
	n.limit(t, schema.LimitsChange{Snapshots: new(0)})
	refused(rig.RateLimited, "limit of 0 snapshots")
	n.limit(t, schema.LimitsChange{Snapshots: new(1), SnapshotMB: new(1)})
	refused(rig.RateLimited, "snapshot_mb")
	n.limit(t, schema.LimitsChange{SnapshotMB: new(1000)})

	// The snapshot gets 2 MiB in before it meets the GiB that is kept for rigs.
	var disk unix.Statfs_t
	assert.NilError(t, unix.Statfs(n.archive, &disk))
	resize := func(bytes uint64) {
		assert.NilError(t, unix.Mount("", n.archive, "", unix.MS_REMOUNT, fmt.Sprint("size=", bytes)))
	}
	resize((disk.Blocks-disk.Bfree)*uint64(disk.Bsize) + 1<<30 + 2<<20)
	refused(rig.NoCapacity, "disk")
	resize(disk.Blocks * uint64(disk.Bsize))
	n.wantCounting(t, before)
}

func (n *nursery) testUnusableSnapshots(t *testing.T) {
	request := schema.OpenRequest{Snapshot: n.snapshot(t, schema.SnapshotRequest{}).ID}
	path := n.stored(t)[0]
	content := expect.OK(os.ReadFile(path)).In(t)
	content[len(content)/8] ^= 1
	assert.NilError(t, os.WriteFile(path, content, 0o600))
	_, err := restore(t, n.api, request)
	expect.Text(t, fmt.Sprint(err), "read the snapshot", "decrypt")

	assert.NilError(t, os.RemoveAll(n.glob(t, "disks/v1/imports/*/bases")[0]))
	_, err = restore(t, n.api, request)
	expect.Code(t, err, rig.Unsupported)
	expect.Text(t, fmt.Sprint(err), "no host can run the snapshot", "base disk")
}
