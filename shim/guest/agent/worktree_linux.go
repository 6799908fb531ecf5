package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/landing"
	"github.com/rigs/rigs/shim/wire"
	"github.com/rigs/rigs/shim/worktree"
)

func (a *Agent) worktree(ctx context.Context, job worktree.Job, stream *wire.Stream) (worktree.Landed, error) {
	order := landing.Order{Job: job, Scratch: guest.WorktreeState + "/" + rand.Text()}
	encoded, err := json.Marshal(order)
	if err != nil {
		return worktree.Landed{}, err
	}
	var input io.Reader
	if job.Operation == worktree.Push {
		input = stream
	}
	var capture guest.Capture
	command := guest.Command{Argv: []string{"/proc/self/exe", landing.Command, string(encoded)}, Cwd: "/"}
	started, err := a.runner.StartFed(command, input, func(channel wire.Channel, data []byte) {
		if channel == wire.Stderr {
			capture.Add(channel, data)
		} else {
			_ = stream.Send(channel, data) // It fails only once the call is over, which kills the command.
		}
	})
	if err != nil {
		return worktree.Landed{}, err
	}
	exit := started.Wait(ctx)
	var outcome landing.Outcome
	if said := capture.Output().Stderr; json.Unmarshal(said, &outcome) != nil {
		a.remove(order.Scratch)
		return worktree.Landed{}, fmt.Errorf("the %s ended with code %d, perhaps for lack of memory: %.500s", job.Operation, exit.Code, said)
	}
	if outcome.Error != nil {
		return worktree.Landed{}, outcome.Error
	}
	return outcome.Landed, nil
}

// remove clears up after a job that was killed.
func (a *Agent) remove(folder string) {
	if started, err := a.runner.Start(guest.Command{Argv: []string{"rm", "-rf", folder}, Cwd: "/"}, func(wire.Channel, []byte) {}); err == nil {
		started.Wait(context.Background())
	}
}
