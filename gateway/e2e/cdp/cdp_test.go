// Package cdp drives a real rig through cdp links, with Playwright and Puppeteer as npm has them.
package cdp

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
)

const scriptsDir = "../testdata/cdp"

func TestScripts(t *testing.T) {
	if _, err := os.Stat(filepath.Join(scriptsDir, "node_modules")); err != nil {
		t.Fatalf("%v; run `npm ci` in gateway/e2e/testdata/cdp, as `make test` does", err)
	}
	binaries := stacktest.Build(t)
	up := stacktest.Up(t, binaries, t.TempDir(), stacktest.ContainerHost(stacktest.Loopback(t, "site.test", "other.test", "denied.test")...)...)

	node := exec.CommandContext(t.Context(), "node", "--test-reporter=tap", "scripts.js")
	node.Dir = scriptsDir
	node.Env = append(stack.Environ(), "PATH="+string(binaries)+":"+os.Getenv("PATH"), "RIG_URL="+up.Credentials.URL,
		"RIG_TOKEN="+up.Credentials.AgentToken, "PERSON_TOKEN="+up.Credentials.AdminToken)
	output, err := node.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "\nok 1 ") {
		t.Fatalf("node: %v\n%s", err, output)
	}
}
