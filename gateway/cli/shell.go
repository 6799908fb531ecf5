package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

type shellCmd struct {
	Remote
	ownTerminal
	Rig rigID `arg:"" optional:"" help:"The rig's id."`
}

func (c *shellCmd) Run(ctx context.Context, g *Globals) error {
	keyboard := int(os.Stdin.Fd())
	if !term.IsTerminal(keyboard) {
		return errors.New("a shell needs a terminal; to run a script, use: rig exec [RIG] -- bash < SCRIPT")
	}
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	id, err := c.resolve(ctx, gateway, c.Rig)
	if err != nil {
		return err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	cols, rows := windowSize(keyboard)
	terminal, err := gateway.Terminal(ctx, id, cols, rows)
	if err != nil {
		return err
	}
	defer terminal.Close()

	cooked, err := term.MakeRaw(keyboard)
	if err != nil {
		return fmt.Errorf("set raw mode: %w", err)
	}
	defer func() { _ = term.Restore(keyboard, cooked) }()
	// Wait reports a broken connection for both of these.
	go func() { _, _ = io.Copy(terminal, os.Stdin) }()
	go func() {
		for range resized {
			_ = terminal.Resize(windowSize(keyboard))
		}
	}()
	code, err := terminal.Wait(os.Stdout)
	if err != nil {
		return err
	}
	return exitError{code: code}
}

// windowSize gives 80 by 24 for a terminal that states no size.
func windowSize(fd int) (cols, rows int) {
	cols, rows, err := term.GetSize(fd)
	if err != nil || cols == 0 || rows == 0 {
		return 80, 24
	}
	return cols, rows
}
