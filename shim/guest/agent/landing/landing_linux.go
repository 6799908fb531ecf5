// Package landing is the rig's end of a push or a pull. The agent runs itself as a
// command for each, so the work has the user's permissions and limits.
package landing

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/worktree"
)

// Command is the agent's first argument when it is to run an Order.
const Command = "worktree"

// Order is the second argument, as JSON.
type Order struct {
	worktree.Job
	// Scratch is a folder to make beside the worktree's state.
	Scratch string
	// Killed says that the order has run before, and only needs clearing up after.
	Killed bool
}

// Outcome is what the command writes to standard error, as JSON.
type Outcome struct {
	worktree.Landed
	Error *rig.Error
}

// Main runs an order between standard input and output.
func Main(encoded string) error {
	var order Order
	if err := json.Unmarshal([]byte(encoded), &order); err != nil {
		return fmt.Errorf("decode order: %w", err)
	}
	// A deep pipe lets the agent and this process each work for longer at a time.
	_, _ = unix.FcntlInt(os.Stdin.Fd(), unix.F_SETPIPE_SZ, 1<<20)
	landed, err := order.run(context.Background())
	outcome := Outcome{Landed: landed}
	if err != nil {
		outcome.Error = rig.AsError(err, rig.ActionFailed)
	}
	return json.NewEncoder(os.Stderr).Encode(outcome)
}

func (o Order) run(ctx context.Context) (worktree.Landed, error) {
	if o.Killed {
		return worktree.Landed{}, o.tidy()
	}
	if o.Operation == worktree.List {
		return worktree.Landed{}, list(ctx, os.Stdout)
	}
	if err := os.MkdirAll(o.Scratch, 0o755); err != nil {
		return worktree.Landed{}, err
	}
	defer os.RemoveAll(o.Scratch)
	if len(o.LFS) > 0 {
		return worktree.Landed{}, o.sendLFS(ctx, os.Stdout)
	}
	if o.Operation == worktree.Pull {
		return worktree.Landed{}, o.bundle(ctx, os.Stdout)
	}
	return o.push(ctx, os.Stdin)
}
