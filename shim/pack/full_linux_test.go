package pack_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

func TestABuildThatMeetsAFullDiskIsNotKept(t *testing.T) {
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=20M"); err != nil {
		t.Fatalf("mount a small disk: %v; run the tests as root, as `make test` does", err)
	}
	t.Cleanup(func() { assert.NilError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	build := func(bytes int) error {
		_, err := pack.NewStore(dir).Ensure(t.Context(), pack.Key("careless"), func(string) {}, func(dir string, _ pack.Progress) error {
			_ = os.WriteFile(filepath.Join(dir, "file"), make([]byte, bytes), 0o600)
			return nil
		})
		return err
	}
	assert.ErrorContains(t, build(21<<20), "is full")
	assert.NilError(t, build(1))
	kept, err := os.ReadFile(filepath.Join(dir, pack.Key("careless"), "file"))
	assert.NilError(t, err)
	assert.Equal(t, len(kept), 1)
}

func TestAWorkspacesBaseDisksHaveALimit(t *testing.T) {
	archive, cache := bucket.Folder(t.TempDir()), pack.NewStore(t.TempDir())
	keep := func(workspace, content string) error {
		file, err := os.Create(filepath.Join(t.TempDir(), "disk"))
		assert.NilError(t, err)
		defer file.Close()
		_, err = file.WriteString(content)
		assert.NilError(t, err)
		disk, err := pack.DescribeBase(file)
		assert.NilError(t, err)
		return pack.Bases{Bucket: archive, Workspace: workspace, MaxBytes: 1}.Keep(t.Context(), cache, disk, file)
	}
	assert.NilError(t, keep("ws-a", "first"))
	refusal := keep("ws-a", "second")
	assert.Assert(t, rig.HasCode(refusal, rig.NoCapacity), refusal)
	assert.ErrorContains(t, refusal, "--workspace-bases")
	assert.NilError(t, keep("ws-a", "first"))
	assert.NilError(t, keep("ws-b", "second"))
}
