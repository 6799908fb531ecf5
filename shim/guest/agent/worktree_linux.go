package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/landing"
	"github.com/rigs/rigs/shim/guest/agent/process"
	"github.com/rigs/rigs/shim/wire"
	"github.com/rigs/rigs/shim/worktree"
)

func (a *Agent) worktree(ctx context.Context, job worktree.Job, stream *wire.Stream) (worktree.Landed, error) {
	order := landing.Order{Job: job, Scratch: guest.WorktreeState + "/" + rand.Text()}
	var input io.Reader
	if job.Operation == worktree.Push {
		input = stream
	}
	var capture guest.Capture
	exit, err := a.land(ctx, order, input, func(channel wire.Channel, data []byte) {
		if channel == wire.Stderr {
			capture.Add(channel, data)
		} else {
			_ = stream.Send(channel, data) // It fails only once the call is over, which kills the command.
		}
	})
	if err != nil {
		return worktree.Landed{}, err
	}
	var outcome landing.Outcome
	if said := capture.Output().Stderr; json.Unmarshal(said, &outcome) != nil {
		order.Killed = true
		_, _ = a.land(context.WithoutCancel(ctx), order, nil, func(wire.Channel, []byte) {}) // The first failure is the one to report.
		return worktree.Landed{}, fmt.Errorf("the %s ended with code %d, perhaps for lack of memory: %.500s", job.Operation, exit.Code, said)
	}
	if outcome.Error != nil {
		return worktree.Landed{}, outcome.Error
	}
	return outcome.Landed, nil
}

// land runs an order as a command of the user's.
func (a *Agent) land(ctx context.Context, order landing.Order, input io.Reader, emit process.Emit) (guest.Exit, error) {
	encoded, err := json.Marshal(order)
	if err != nil {
		return guest.Exit{}, err
	}
	started, err := a.runner.StartFed(guest.Command{Argv: []string{"/proc/self/exe", landing.Command, string(encoded)}, Cwd: "/"}, input, emit)
	if err != nil {
		return guest.Exit{}, err
	}
	return started.Wait(ctx), nil
}
