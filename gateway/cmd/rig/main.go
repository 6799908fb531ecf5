// Command rig runs Rigs and drives its machines. To start quickly it holds only
// the commands that call a gateway, and becomes rigd for any other.
package main

import (
	"os"
	"runtime"
	"syscall"

	"github.com/rigs/rigs/gateway/cli"
)

// Only the first thread holds the signal that a parent has set for its own
// death, so only an exec from that thread keeps it.
func init() { runtime.LockOSThread() }

func main() {
	if grammar := cli.Client(os.Args[1:]); grammar != nil {
		runtime.UnlockOSThread()
		os.Exit(cli.Run(os.Args[1:], grammar))
	}
	path, err := cli.Sibling("rigd")
	if err == nil {
		err = syscall.Exec(path, os.Args, os.Environ()) //nolint:gosec // The user's own command line.
	}
	cli.Note("rig: run %s: %v; keep rig, rigd and rig-guest in one folder", path, err)
	os.Exit(1)
}
