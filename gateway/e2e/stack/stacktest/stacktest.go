// Package stacktest ties the real binaries and their daemons to a test's life.
package stacktest

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
)

const remedy = "`make test` installs what is missing, and runs this as root"

// ContainerHost gives the flags of a host that runs only containers, and keeps no pool.
func ContainerHost(more ...string) []string {
	return append([]string{"--allow-backend", "runc", "--pool-size", "0"}, more...)
}

// Build gives binaries that last as long as the test.
func Build(t *testing.T) stack.Binaries {
	t.Helper()
	return expect.OK(stack.WithRace.Build(t.Context(), t.TempDir())).In(t)
}

// ShortDir is a temporary folder whose path leaves room for a socket's name.
func ShortDir(t *testing.T) string {
	t.Helper()
	dir := expect.OK(os.MkdirTemp("", "rigs-")).In(t) //nolint:usetesting // t.TempDir holds the test's name.
	t.Cleanup(func() { assert.NilError(t, os.RemoveAll(dir)) })
	return dir
}

// Loopback gives the flags with which rigs find hosts, all at 127.0.0.1, and nothing else.
func Loopback(t *testing.T, hosts ...string) []string {
	resolver := dnstest.Start(t)
	for _, host := range hosts {
		resolver.SetA(host, netip.MustParseAddr("127.0.0.1"))
	}
	return []string{"--egress-resolver", resolver.Addr(), "--egress-allow-cidr", "127.0.0.1/32"}
}

// Up runs a `rig up`, which must stop cleanly with the test.
func Up(t *testing.T, binaries stack.Binaries, dataDir string, flags ...string) *stack.Up {
	t.Helper()
	up, err := binaries.Up(t.Context(), dataDir, flags...)
	assert.NilError(t, err, remedy)
	t.Cleanup(func() {
		if assert.NilError(t, up.Stop()); t.Failed() {
			t.Logf("`rig up` wrote:\n%s", &up.Stderr)
		}
	})
	return up
}

// Fleet runs one in dir, which must stop cleanly with the test.
func Fleet(t *testing.T, binaries stack.Binaries, dir string, shimFlags ...string) *stack.Fleet {
	t.Helper()
	fleet, err := binaries.Fleet(t.Context(), dir, shimFlags...)
	assert.NilError(t, err, remedy)
	t.Cleanup(func() { assert.NilError(t, fleet.Stop()) })
	return fleet
}

// Main is a TestMain for tests that share one `rig up`. It hands that to run,
// which calls the tests and gives their exit code.
func Main(flags []string, run func(stack.Binaries, *stack.Up) int) error {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "rigs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binaries, err := stack.WithRace.Build(ctx, filepath.Join(dir, "bin"))
	if err != nil {
		return err
	}
	up, err := binaries.Up(ctx, filepath.Join(dir, "data"), flags...)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, remedy)
	}
	if run(binaries, up) != 0 {
		log.Printf("the shared `rig up` wrote:\n%s", &up.Stderr)
		err = errors.New("tests failed")
	}
	return errors.Join(err, up.Stop())
}
