// Package stack runs the real binaries, for the end-to-end tests and the benchmark.
package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/rigs/rigs/shim/pack"
)

// Binaries is a folder that holds rig and rig-guest.
type Binaries string

// Root gives the repository's folder, from anywhere inside it.
func Root(ctx context.Context) (string, error) {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(module))), nil
}

// Flavour is a way to build, as a variable of make.
type Flavour string

const (
	// WithRace has the race detector in rig and rigd.
	WithRace Flavour = "RACE=1"
	// Plain suits a test that moves gigabytes, each of which the detector would check.
	Plain Flavour = "RACE="
)

// Build builds into dir, an absolute path. It goes through make so that
// rig-guest matches the cached snapshots.
func (f Flavour) Build(ctx context.Context, dir string) (Binaries, error) {
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	// Go links nothing when its output is up to date, so every caller builds in one folder.
	kept := pack.NewStore(pack.DefaultDir()).Path(".test", "bin", string(f))
	if err := os.MkdirAll(kept, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(kept + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	for _, argv := range [][]string{{"make", "-C", root, "build", string(f), "VERSION=test", "BIN=" + kept}, {"cp", "-R", kept + "/.", dir}} {
		if output, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, output)
		}
	}
	return Binaries(dir), nil
}

// Rig is the path of the rig binary.
func (b Binaries) Rig() string { return filepath.Join(string(b), "rig") }

// Command prepares a run of rig in Environ.
func (b Binaries) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.Rig(), args...)
	cmd.Env = Environ()
	return cmd
}

// Environ is our environment without the settings that would point rig at a
// real deployment or a public registry. A data race ends the process at once.
func Environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "RIG_") && !strings.HasPrefix(entry, "RIG_PACK_DIR=")
	})
	return append(env, "RIG_IMAGES=apt", "GORACE=halt_on_error=1 atexit_sleep_ms=0")
}
