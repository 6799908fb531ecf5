package guest

import (
	"context"
	"io"

	"github.com/rigs/rigs/shim/wire"
	"github.com/rigs/rigs/shim/worktree"
)

const (
	// Worktree is where a push lands.
	Worktree = Home + "/work"
	// WorktreeState is the folder that keeps what was pushed.
	WorktreeState = Home + "/.rigs"
	// WorkingFolder links to Worktree once a push has landed.
	WorkingFolder = WorktreeState + "/pushed"
)

// WorktreeMethod takes a push's archive as Data frames, and sends a listing or a
// bundle as such.
const WorktreeMethod wire.Method[worktree.Job, worktree.Landed] = "worktree"

// Worktree runs a job. A push reads from stream, and may still be reading after a
// failure. The others write to it.
func (c *Client) Worktree(ctx context.Context, job worktree.Job, stream io.ReadWriter) (worktree.Landed, error) {
	f := flow{wait: forever, sink: writeTo(stream)}
	if job.Operation == worktree.Push {
		f = flow{wait: forever, source: readFrom(stream)}
	}
	return call(ctx, c, WorktreeMethod, job, f)
}
