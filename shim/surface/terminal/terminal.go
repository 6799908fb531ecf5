// Package terminal is the surface of a rig that runs commands and holds files.
package terminal

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
)

// preload reads the programs that most sessions start with into the page
// cache, where every clone of the snapshot shares them.
const preload = `set -e
cd /usr/bin
cat bash dash env cat ls echo grep sed mkdir rm cp mv head tail sleep uname id hostname git curl sudo >/dev/null
ls -l / | grep -c . | cat
git --version
curl --version
python3 -c pass
sudo -n true`

// crlfNote stands in for a conversion, since a command may quote those bytes on purpose.
const crlfNote = "The command has CRLF line ends, and bash takes each CR as part of a word. Unless you meant that, send it with LF alone."

const warmUpTimeout = 2 * time.Minute

// Surface implements surface.Surface.
type Surface struct{}

var (
	_ surface.Surface   = Surface{}
	_ surface.Preloader = Surface{}
)

// Prepare implements surface.Surface. A terminal has no workload to start.
func (Surface) Prepare(context.Context, *guest.Client) error { return nil }

// Preload implements surface.Preloader.
func (Surface) Preload(ctx context.Context, g *guest.Client) error {
	return warmUp(ctx, g, preload)
}

// Attach implements surface.Surface.
func (Surface) Attach(_ context.Context, m surface.Machine) (surface.Driver, error) {
	return &driver{guest: m.Guest, denied: m.Denied}, nil
}

func warmUp(ctx context.Context, g *guest.Client, line string) error {
	result, err := g.Exec(ctx, guest.Command{Argv: guest.Bash(line), Timeout: warmUpTimeout}, nil)
	if err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	if result.Code != 0 {
		return fmt.Errorf("warm up: exit code %d: %.500q", result.Code, result.Stderr)
	}
	return nil
}

type driver struct {
	guest  *guest.Client
	denied func() []rig.Denial
}

// Warm takes a command's usual ways, so that an emulator has translated them.
func (d *driver) Warm(ctx context.Context) error {
	for _, line := range []string{"echo; /bin/true", "ls / | cat", "id"} {
		c := guest.Command{Argv: guest.Bash(line), Timeout: warmUpTimeout}
		// An image need not have these programs, so the exit code does not count.
		if _, err := d.guest.ExecWatched(ctx, c, io.Discard); err != nil {
			return fmt.Errorf("warm up: %w", err)
		}
	}
	return nil
}

func (d *driver) Act(ctx context.Context, call surface.Call) (rig.Result, error) {
	story := &narration{feed: call.Feed}
	story.begin(call.Action.Args)
	result, err := d.act(ctx, call, story)
	story.end(result, err)
	return result, err
}

func (d *driver) act(ctx context.Context, call surface.Call, story *narration) (result rig.Result, err error) {
	switch args := call.Action.Args.(type) {
	case *rig.ExecArgs:
		if args.Background {
			result, err = d.start(ctx, command(args, call.Env))
		} else {
			result, err = d.exec(ctx, command(args, call.Env), call.Output, story)
		}
		if strings.Contains(args.Command, "\r\n") {
			result.Notes = append(result.Notes, crlfNote)
		}
		return result, err
	case *rig.ProcessOutputArgs:
		return d.processOutput(ctx, args)
	case *rig.ProcessKillArgs:
		return d.processKill(ctx, args)
	case *rig.ReadFileArgs:
		return d.readFile(ctx, args)
	case *rig.WriteFileArgs:
		return d.writeFile(ctx, args)
	}
	return rig.Result{}, rig.Errorf(rig.Unsupported, "a terminal has no verb %s", call.Action.Verb.Name)
}

// Close has nothing to end: the guest's client belongs to the machine.
func (d *driver) Close() error { return nil }
