package shim

import (
	"context"
	"io"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/wire"
	"github.com/rigs/rigs/shim/worktree"
)

func (s *Shim) worktree(ctx context.Context, request link.WorktreeRequest, stream *wire.Stream) (worktree.Landed, error) {
	return transfer(ctx, s, request.Ref, request.Actor, request.Job.Access(), func(ctx context.Context, m *machine.Machine, _ folders) (worktree.Landed, error) {
		return m.Guest.Worktree(ctx, request.Job, struct {
			io.Reader
			io.Writer
		}{stream, detached{ctx, stream}})
	})
}
