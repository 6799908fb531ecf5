package web_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
)

// TestInChromium runs each file of test against a real `rig up`, whose rigs
// can reach only loopback fixtures.
func TestInChromium(t *testing.T) {
	binaries, dataDir := stacktest.Build(t), t.TempDir()
	flags := stacktest.ContainerHost(stacktest.Loopback(t, "shop.test", "other.test")...)
	leaveFailedRig(t, expect.OK(binaries.Up(t.Context(), dataDir, flags...)).In(t))
	up := stacktest.Up(t, binaries, dataDir, flags...)

	scripts, err := filepath.Glob("test/*.test.js")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".test.js"), func(t *testing.T) {
			node := exec.CommandContext(t.Context(), "node", script)
			node.Env = append(stack.Environ(), "RIG_DATA_DIR="+up.DataDir, "RIG_BINARY="+binaries.Rig())
			node.Stdout, node.Stderr = t.Output(), t.Output()
			if err := node.Run(); err != nil {
				t.Errorf("node %s: %v", script, err)
			}
		})
	}
}

// leaveFailedRig kills the server under a rig, which the console can then retry.
func leaveFailedRig(t *testing.T, up *stack.Up) {
	t.Helper()
	defer up.Kill()
	request := schema.OpenRequest{Surface: schema.SurfaceTerminal, ConversationID: "crashed", Record: true, Egress: &schema.Egress{Allow: []string{"shop.test"}}}
	if _, err := up.Admin.OpenReady(t.Context(), request, func(string) {}); err != nil {
		t.Fatal(err)
	}
}
