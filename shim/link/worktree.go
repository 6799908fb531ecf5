package link

import (
	"github.com/rigs/rigs/shim/wire"
	"github.com/rigs/rigs/shim/worktree"
)

// Worktree takes a push's archive on wire.Data up to CloseSend, or sends a listing
// or a bundle there. Its audit row is the caller's to write.
const Worktree wire.Method[WorktreeRequest, worktree.Landed] = "worktree"

// WorktreeRequest begins a job on a terminal's worktree.
type WorktreeRequest struct {
	Ref
	Actor Actor
	Job   worktree.Job
}
