package terminal

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// killedCode is the exit code of a command that got SIGKILL.
const killedCode = 128 + 9

func command(args *rig.ExecArgs, rigEnv rig.Env) guest.Command {
	c := guest.Command{Argv: args.Argv, Cwd: args.Cwd, Env: rig.Env{}, Stdin: args.StdinBase64, Timeout: seconds(args.TimeoutS)}
	maps.Copy(c.Env, rigEnv)
	maps.Copy(c.Env, args.Env)
	if args.Command != "" {
		c.Argv = guest.Bash(args.Command)
	}
	if args.Stdin != "" {
		c.Stdin = []byte(args.Stdin)
	}
	return c
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (d *driver) exec(ctx context.Context, c guest.Command, sink wire.Sink, story *narration) (rig.Result, error) {
	started := time.Now()
	result, err := d.run(ctx, c, sink, story)
	if err != nil {
		return rig.Result{}, err
	}
	text := describeExit(result.Exit)
	switch {
	case result.TimedOut:
		text += " Raise timeout_s, or use background."
	case result.Code == killedCode:
		text += " It was killed, perhaps for lack of memory."
	}
	if result.Truncated {
		text += " The middle of the output was left out."
	}
	return rig.Result{
		Text:  text,
		Data:  rig.ExecData{ExitCode: result.Code, Output: output(result.Output), TimedOut: result.TimedOut},
		Notes: d.refusals(result.Exit, started),
	}, nil
}

func (d *driver) run(ctx context.Context, c guest.Command, sink wire.Sink, story *narration) (guest.ExecResult, error) {
	if sink == nil {
		return d.guest.ExecWatched(ctx, c, story)
	}
	return d.guest.Exec(ctx, c, func(channel wire.Channel, data []byte) error {
		story.output(data)
		return sink(channel, data)
	})
}

func (d *driver) start(ctx context.Context, c guest.Command) (rig.Result, error) {
	id, err := d.guest.Start(ctx, c)
	if err != nil {
		return rig.Result{}, err
	}
	return rig.Result{
		Text: fmt.Sprintf("Started process %s. Read it with process_output.", id),
		Data: rig.ProcessData{ProcessID: id},
	}, nil
}

func (d *driver) processOutput(ctx context.Context, args *rig.ProcessOutputArgs) (rig.Result, error) {
	read, err := d.guest.Output(ctx, guest.OutputRequest{ID: processID(args.ProcessID), Offset: args.Offset, Wait: seconds(args.WaitS)})
	if err != nil {
		return rig.Result{}, err
	}
	data := rig.ProcessOutputData{Output: output(read.Output), Running: read.Exit == nil, NextOffset: read.NextOffset}
	result := rig.Result{Text: fmt.Sprintf("Still running. Read on from offset %d.", read.NextOffset)}
	if read.Exit != nil {
		data.ExitCode, data.TimedOut = &read.Exit.Code, read.Exit.TimedOut
		result.Text, result.Notes = describeExit(*read.Exit), d.refusals(*read.Exit, time.Now().Add(-read.Age))
	}
	if read.Truncated {
		result.Text += " Older output was dropped."
	}
	result.Data = data
	return result, nil
}

func (d *driver) processKill(ctx context.Context, args *rig.ProcessKillArgs) (rig.Result, error) {
	id := processID(args.ProcessID)
	if err := d.guest.Kill(ctx, id); err != nil {
		return rig.Result{}, err
	}
	return rig.Result{Text: fmt.Sprintf("Process %s has ended.", id), Data: rig.ProcessData{ProcessID: id}}, nil
}

func processID(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

func describeExit(exit guest.Exit) string {
	if exit.TimedOut {
		return "Timed out and was killed."
	}
	return fmt.Sprintf("Exit code %d.", exit.Code)
}

func output(o guest.Output) rig.Output {
	out := rig.Output{Truncated: o.Truncated}
	out.Stdout, out.StdoutBase64 = rig.TextOrBytes(o.Stdout)
	out.Stderr, out.StderrBase64 = rig.TextOrBytes(o.Stderr)
	return out
}
