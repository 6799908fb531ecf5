package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/rigs/rigs/shim/rig"
)

type execCmd struct {
	Remote
	ownTerminal
	Rig     *string  `arg:"" optional:"" help:"The rig's id."`
	Command []string `arg:"" optional:"" help:"After --: one word is a bash line; several are a program and its arguments."`
	Timeout Seconds  `default:"60s" placeholder:"TIME" help:"Kill the command after this long (60s)."`
	Cwd     string   `placeholder:"DIR" help:"The working directory in the rig."`
	Env     rig.Env  `mapsep:"none" placeholder:"NAME=VALUE" help:"Set a variable."`
	Stdin   *bool    `short:"i" negatable:"" help:"Always, or never, read standard input to its end and send it."`
}

func (c *execCmd) Run(ctx context.Context, g *Globals, line *kong.Context) error {
	named, args, err := c.split(line.Args)
	if err != nil {
		return err
	}
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	guessed := c.Stdin == nil
	send := guessed && carriesInput(os.Stdin) || !guessed && *c.Stdin
	if send {
		if args.StdinBase64, err = readInput(ctx, os.Stdin, rig.MaxFileBytes); err != nil {
			return err
		}
	}
	id, err := c.resolve(ctx, gateway, named)
	if err != nil {
		return err
	}

	var stdout, stderr io.Writer = os.Stdout, os.Stderr
	if g.JSON {
		stdout, stderr = io.Discard, io.Discard
	}
	result, err := gateway.ExecStream(ctx, id, args, stdout, stderr)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	if err := g.Print(result); err != nil {
		return err
	}
	if guessed && !send && arrivedLate(os.Stdin) {
		return errors.New("input arrived after the command had started without it; pass --stdin to wait for it, or --no-stdin to ignore it")
	}
	data := result.Data.(*rig.ExecData)
	if data.TimedOut {
		return exitError{exitTimeout, fmt.Errorf("the command was killed after %gs; allow longer with --timeout", c.Timeout)}
	}
	return exitError{code: data.ExitCode}
}

// split parts the rig from the command at "--", which the parser drops.
func (c *execCmd) split(line []string) (id rigID, args rig.ExecArgs, err error) {
	dashes := slices.Index(line, "--")
	command := line[dashes+1:]
	if dashes < 0 || len(command) == 0 || len(c.Command) > len(command) {
		return "", args, errors.New("write the command after --, as in: rig exec [RIG] -- uname -a")
	}
	// With no RIG, the parser took the command's first word for one.
	if len(c.Command) == len(command) {
		err = id.UnmarshalText([]byte(*c.Rig))
	}
	args = rig.ExecArgs{Cwd: c.Cwd, Env: c.Env, TimeoutS: float64(c.Timeout)}
	if len(command) == 1 {
		args.Command = command[0]
	} else {
		args.Argv = command
	}
	return id, args, err
}
