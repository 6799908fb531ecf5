package main

import (
	"os/exec"
	"strings"
	"testing"
)

// Each of these costs every command a millisecond or more before main.
func TestImportsNoDaemon(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(packages), "rigs/gateway/client\n") {
		t.Fatalf("go list: %v\n%s", err, packages)
	}
	for _, heavy := range []string{"aws", "prometheus", "redis", "fasthttp", "gvisor", "modelcontextprotocol", "purego"} {
		if strings.Contains(string(packages), heavy) {
			t.Errorf("rig imports %s; move the command that needs it to rigd", heavy)
		}
	}
}
