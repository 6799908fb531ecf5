package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/backend/qemu"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/terminal"
)

const (
	firstCommand = "uname -s"
	firstOutput  = "Linux\n"
	openRounds   = 9
	openWaitS    = 600
)

var (
	terminalModel   = rig.Model{Kind: rig.Terminal}
	terminalRequest = schema.OpenRequest{Surface: "terminal", Backend: "qemu-tcg"}
	emulated        = []string{"--allow-backend=qemu-tcg"}
	emulatedNoPool  = []string{"--allow-backend=qemu-tcg", "--pool-size=0"}
	packs           = pack.NewStore(pack.DefaultDir())
)

func logStep(step string) { log.Print(step) }

// benchOpen times an open through the first command's output.
func benchOpen(ctx context.Context, b *bench) error {
	cold, err := b.coldBoot(ctx, terminal.Surface{}, terminalModel, func(m *machine.Machine) error {
		result, err := m.Guest.Exec(ctx, guest.Command{Argv: guest.Bash(firstCommand)}, nil)
		return expect(string(result.Stdout), firstOutput, err)
	})
	if err != nil {
		return err
	}
	err = b.withUp(ctx, emulatedNoPool, func(up *stack.Up) error {
		times, err := medians(openRounds, openTrial(ctx, up.Agent, terminalRequest, runFirstCommand), cold)
		if err == nil {
			b.faster("Open, empty pool", times[0], "cold boot", times[1], target{atLeast: 10})
		}
		return err
	})
	if err != nil {
		return err
	}
	container, err := b.runcRun(ctx)
	if err != nil {
		return err
	}
	return b.withUp(ctx, emulated, func(up *stack.Up) error {
		open, err := up.Agent.Open(ctx, terminalRequest, openWaitS)
		if err != nil {
			return err
		}
		again := timed(func(int) error { return runFirstCommand(ctx, up.Agent, open.ID) })
		times, err := medians(2*openRounds+1,
			openTrial(ctx, up.Agent, terminalRequest, runFirstCommand), whenQuiet(ctx, again), whenQuiet(ctx, container))
		if err == nil {
			b.within("Open, from the pool", times[0], "the command on an open rig", times[1], target{atMost: 2})
			b.within("Open, from the pool", times[0], "`runc run`, native", times[2], target{})
		}
		return err
	})
}

func runFirstCommand(ctx context.Context, c *client.Client, id string) error {
	return shell(ctx, c, id, firstCommand, firstOutput)
}

// shell runs a command and checks its output.
func shell(ctx context.Context, c *client.Client, id, command, want string) error {
	data, err := c.Exec(ctx, id, rig.ExecArgs{Command: command, TimeoutS: 600})
	if err != nil {
		return err
	}
	return expect(*data.Stdout+*data.Stderr, want, nil)
}

func expect(got, want string, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("got %.300q, want %.300q", got, want)
	}
	return err
}

func whenQuiet(ctx context.Context, run trial) trial {
	return func(round int) (time.Duration, error) {
		if err := quiet(ctx); err != nil {
			return 0, err
		}
		return run(round)
	}
}

// openTrial times an open and its first use over HTTP, then closes the rig.
func openTrial(ctx context.Context, c *client.Client, request schema.OpenRequest, use func(context.Context, *client.Client, string) error) trial {
	return whenQuiet(ctx, func(int) (time.Duration, error) {
		start := time.Now()
		opened, err := c.Open(ctx, request, openWaitS)
		if err != nil {
			return 0, err
		}
		err = use(ctx, c, opened.ID)
		took := time.Since(start)
		_, closeErr := c.Close(ctx, opened.ID)
		return took, errors.Join(err, closeErr)
	})
}

// coldBoot times the same machine booted afresh, through its first use. It
// pays for no gateway, and its pack is already built.
func (b *bench) coldBoot(ctx context.Context, s surface.Surface, model rig.Model, use func(*machine.Machine) error) (trial, error) {
	backend := qemu.New(qemu.Config{
		Accelerator: qemu.TCG, Packs: packs, RunDir: b.scratch, GuestBinary: filepath.Join(string(b.binaries), "rig-guest"),
	})
	spec := machine.Spec{Surface: s, Backend: backend, Size: model.Defaults().Size, Packs: packs, Guard: egressdns.NewGuard(egressdns.Config{})}
	template, err := machine.NewTemplate(ctx, spec, logStep)
	return whenQuiet(ctx, func(int) (time.Duration, error) {
		start := time.Now()
		m, err := template.Boot(ctx)
		if err != nil {
			return 0, err
		}
		err = use(m)
		return time.Since(start), errors.Join(err, m.Destroy())
	}), err
}

// runcRun times the first command in a new container with runc's stock
// settings, on the terminal's files.
func (b *bench) runcRun(ctx context.Context) (trial, error) {
	from, err := b.newBundle(ctx, func(config *specs.Spec) { config.Process.Args = guest.Bash(firstCommand) })
	return timed(func(round int) error {
		output, err := from.runc(ctx, "run", "--bundle", string(from), fmt.Sprintf("rigs-bench-%d-%d", os.Getpid(), round)).Output()
		return expect(string(output), firstOutput, err)
	}), err
}
