package machinetest

import (
	"os"
	"testing"

	"github.com/gofrs/flock"
	"gotest.tools/v3/assert"
)

// AwaitTurn lets one test at a time, of any package, emulate a browser or a desktop.
// One fills two cores, and when starved it does twice the work and meets its timeouts.
// The test must have no parallel subtests, since those that wait here hold every place.
func AwaitTurn(t testing.TB) {
	t.Helper()
	assert.NilError(t, os.MkdirAll(Packs.Path(".test"), 0o700))
	turn := flock.New(Packs.Path(".test", "turn.lock"))
	assert.NilError(t, turn.Lock())
	t.Cleanup(func() { assert.NilError(t, turn.Close()) })
}
