package e2e

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func TestARigThatFillsTheHostsDiskFailsAlone(t *testing.T) {
	t.Parallel()
	small := t.TempDir()
	if err := unix.Mount("tmpfs", small, "tmpfs", 0, "size=1200M"); err != nil {
		t.Fatalf("mount a small disk: %v; run the tests as root, as `make test` does", err)
	}
	t.Cleanup(func() { assert.NilError(t, unix.Unmount(small, unix.MNT_DETACH)) })
	up := startUp(t, filepath.Join(small, "data"))
	request := schema.OpenRequest{Surface: schema.SurfaceTerminal}
	opened := func() machine {
		return machine{expect.OK(up.Agent.OpenReady(t.Context(), request, func(string) {})).In(t), up.Agent}
	}
	neighbour, hog := opened(), opened()
	neighbour.run(t, "echo kept >note")

	// The command may fail, or the rig end under it.
	_, _ = hog.api.Exec(t.Context(), hog.ID, rig.ExecArgs{Command: "dd if=/dev/zero of=big bs=4M oflag=direct", TimeoutS: 300})
	expect.Text(t, hog.await(t, rig.Failed).Detail, "disk is full")
	expect.Text(t, neighbour.run(t, "cat note"), "kept")
}
