//go:build soak

package soak

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

// justEnough is the GiB that is kept for running rigs, and too little more for a saved machine.
const justEnough = 1<<30 + 4<<20

var virtual = schema.OpenRequest{Backend: "qemu-tcg"}

func TestAFullDiskUnderSavedMachines(t *testing.T) {
	h := newHost(t, "--allow-backend", "qemu-tcg")
	assert.NilError(t, h.start(t))
	t.Run("a snapshot", h.testSnapshot)
	t.Run("a hibernation", h.testHibernation)
	t.Run("an import", h.testImport)
}

func (h *host) testSnapshot(t *testing.T) {
	id := h.open(t, virtual)
	h.run(t, id, "echo kept >note")
	var saved schema.Snapshot
	// The first also stores the base disk.
	for range 2 {
		before := h.archive.used(t)
		h.archive.leave(t, justEnough)
		_, err := h.Agent.TakeSnapshot(t.Context(), id, schema.SnapshotRequest{})
		wantFullDisk(t, err)
		expect.Same(t, h.archive.used(t), before)
		h.archive.leave(t, plenty)
		saved = expect.OK(h.Agent.TakeSnapshot(t.Context(), id, schema.SnapshotRequest{})).In(t)
	}
	expect.Same(t, h.run(t, h.open(t, schema.OpenRequest{Snapshot: saved.ID}), "cat note"), "kept")
}

func (h *host) testHibernation(t *testing.T) {
	expect.OK(h.Admin.ChangeSettings(t.Context(), schema.SettingsChange{Hibernate: new(true), IdleS: map[rig.Kind]int{rig.Terminal: 2}})).In(t)
	idle := func(id string) (now rig.Rig) {
		expect.Eventually(t, "the rig hibernates or ends", func() bool {
			now = expect.OK(h.Agent.Rig(t.Context(), id)).In(t)
			return now.Detail == "hibernated" || now.Phase.Ended()
		})
		return now
	}
	sleeper := h.open(t, virtual)
	h.run(t, sleeper, "echo kept >note")
	expect.Same(t, idle(sleeper).Phase, rig.Parked)

	late := h.open(t, virtual)
	h.data.leave(t, justEnough)
	wantFullDisk(t, fmt.Errorf("%s", idle(late).Detail))
	h.data.leave(t, 512<<20)
	_, err := h.Agent.Exec(t.Context(), sleeper, rig.ExecArgs{Command: "true"})
	wantFullDisk(t, err)
	h.data.leave(t, plenty)
	expect.Same(t, h.run(t, sleeper, "cat note"), "kept")
}

func (h *host) testImport(t *testing.T) {
	image := filepath.Join(t.TempDir(), "disk.qcow2")
	assert.NilError(t, exec.CommandContext(t.Context(), "qemu-img", "create", "-q", "-f", "qcow2", "-o", "preallocation=full", image, "48M").Run())
	// The checksum is wrong, which shows only once the whole file is stored.
	upload := func() error {
		file := expect.OK(os.Open(image)).In(t)
		defer file.Close()
		_, err := h.Admin.UploadDesktop(t.Context(), file, strings.Repeat("0", 64))
		expect.Same(t, expect.OK(filepath.Glob(h.data.path("data/rigs/images/*/*"))).In(t), nil)
		return err
	}
	h.data.leave(t, 2<<30+8<<20)
	err := upload()
	wantFullDisk(t, err)
	expect.Code(t, err, rig.NoCapacity)
	h.data.leave(t, plenty)
	expect.Code(t, upload(), rig.Invalid, "does not match")
}

// linkPacks gives the disk all that is cached but the snapshots.
func (d disk) linkPacks(t *testing.T) {
	cache := cmp.Or(os.Getenv("RIG_PACK_DIR"), pack.DefaultDir())
	for _, path := range expect.OK(filepath.Glob(cache + "/[^.]*/[^.]*")).In(t) {
		if link := d.path(strings.TrimPrefix(path, cache)); !strings.HasPrefix(filepath.Base(path), "snapshot-") {
			assert.NilError(t, os.MkdirAll(filepath.Dir(link), 0o700))
			assert.NilError(t, os.Symlink(path, link))
		}
	}
}

func TestAFullDiskUnderABuild(t *testing.T) {
	packs := newDisk(t)
	build := func(free int64) error {
		packs.leave(t, free)
		before := packs.used(t)
		output, err := binaries.Command(t.Context(), "image", "build", "terminal", "--allow-backend", "qemu-tcg", "--pack-dir", string(packs), "--data-dir", t.TempDir()).CombinedOutput()
		if err != nil {
			expect.Same(t, packs.used(t), before)
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	wantFullDisk(t, build(0))
	packs.linkPacks(t)
	wantFullDisk(t, build(24<<20))
	assert.NilError(t, build(plenty))

	h := newHost(t, "--allow-backend", "qemu-tcg", "--pack-dir", string(packs))
	assert.NilError(t, h.start(t))
	word := rand.Text()
	expect.Same(t, h.run(t, h.open(t, virtual), "echo "+word), word)
}
