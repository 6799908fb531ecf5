package e2e

import (
	"path/filepath"
	"testing"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/bucket/buckettest"
	"github.com/rigs/rigs/shim/pack/oci/ocitest"
)

func TestAHostWithNoPackFetchesItFromTheArchive(t *testing.T) {
	for name, value := range buckettest.Start(t).Env() {
		t.Setenv(name, value)
	}
	const standIn = "#!/bin/sh\n"
	registry := ocitest.Start(t)
	image := registry.Push(t, "acme/shared:1", []string{"FLAVOUR=mint"}, ocitest.MinimalLayer(t),
		ocitest.Layer(t, ocitest.File("usr/bin/git", standIn), ocitest.File("usr/bin/curl", standIn), ocitest.File("usr/bin/socat", standIn)))
	dataDir, request := t.TempDir(), schema.OpenRequest{Backend: "runc"}
	flags := append([]string{"--allow-backend", "runc", "--egress-allow-cidr", "127.0.0.1/32"}, archiveFlags...)

	if !t.Run("the first host builds it", func(t *testing.T) {
		up := startUp(t, dataDir, flags...)
		removeCustomPacks(t, up, "tools")
		expect.OK(up.Admin.ChangeSettings(t.Context(), schema.SettingsChange{ExecImage: &image})).In(t)
		open(t, up.Agent, request)
	}) {
		return
	}
	registry.Close()
	up := startUp(t, dataDir, flags...)
	removeCustomPacks(t, up, "tools")
	if got := open(t, up.Agent, request).run(t, "echo $FLAVOUR"); got != "mint" {
		t.Errorf("got %q", got)
	}
}

func TestUpArchivesToAFolder(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	up := startUp(t, dataDir, "--allow-backend", "runc", "--archive-after", "100ms")
	m := openContainer(t, up.Agent)
	m.run(t, "true")
	rigCLI(t, "close", m.ID, "--data-dir", dataDir).exits(t, 0)
	expect.Eventually(t, "the rig is archived", func() bool {
		return len(expect.OK(filepath.Glob(filepath.Join(dataDir, "archive", "logs", m.WorkspaceID, m.ID, "rig-*"))).In(t)) > 0
	})
	expect.Text(t, rigCLI(t, "log", m.ID, "--data-dir", dataDir).exits(t, 0).stdout, "exec", "ok")
}
