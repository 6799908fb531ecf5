package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/pack/oci/ocitest"
	"github.com/rigs/rigs/shim/rig"
)

func TestACustomImageBootsAsAVM(t *testing.T) {
	t.Parallel()
	const standIn = "#!/bin/sh\n"
	image := ocitest.Start(t).Push(t, "acme/tools:1", []string{"PATH=/opt/acme:/usr/bin", "FLAVOUR=mint", "SIZE=small", "HOME=/root"},
		ocitest.MinimalLayer(t),
		ocitest.Layer(t, ocitest.File("opt/acme/greet", "#!/bin/sh\necho hello\n"), ocitest.File("usr/bin/.wh.perl", ""),
			ocitest.File("usr/bin/git", standIn), ocitest.File("usr/bin/curl", standIn), ocitest.File("usr/bin/socat", standIn)))
	up := startUp(t, t.TempDir(), "--egress-allow-cidr", "127.0.0.1/32")
	removeCustomPacks(t, up, "tools")
	expect.OK(up.Admin.ChangeSettings(t.Context(), schema.SettingsChange{ExecImage: &image})).In(t)

	m := open(t, up.Agent, schema.OpenRequest{Env: rig.Env{"SIZE": "large"}})
	if m.Isolation != rig.IsolationVM || m.Image != image {
		t.Errorf("got a %s of %q", m.Isolation, m.Image)
	}
	if got := m.run(t, `echo $(greet) $(id -un) $FLAVOUR $SIZE $HOME $(command -v perl)`); got != "hello rig mint large /home/rig" {
		t.Errorf("got %q", got)
	}

	// The shared server's guard admits no private address.
	admin := newWorkspace(t)
	expect.OK(admin.ChangeSettings(t.Context(), schema.SettingsChange{AllowedImages: []string{image}})).In(t)
	_, err := admin.OpenReady(t.Context(), schema.OpenRequest{Surface: schema.SurfaceTerminal, Image: image}, func(string) {})
	expect.Text(t, fmt.Sprint(err), "not public")
}

// removeCustomPacks leaves the shared cache with none that the test added. Tests
// that make packs from the same recipe must not overlap.
func removeCustomPacks(t *testing.T, up *stack.Up, recipe string) {
	packs := pack.NewStore(cmp.Or(os.Getenv("RIG_PACK_DIR"), pack.DefaultDir()))
	list := func() []string { return expect.OK(filepath.Glob(packs.Path("custom-" + recipe + "-*"))).In(t) }
	before := list()
	t.Cleanup(func() {
		assert.NilError(t, up.Stop())
		for _, dir := range list() {
			if !slices.Contains(before, dir) {
				assert.NilError(t, packs.Remove(filepath.Base(dir)))
			}
		}
	})
}
