package cli

import (
	"context"
	"io"
	"os"
	"runtime"

	"github.com/pkg/browser"
	"golang.org/x/term"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
)

type viewCmd struct {
	Remote
	Rig rigID `arg:"" optional:"" help:"The rig to show. By default, the list of rigs."`
}

func (c *viewCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	return openConsole(ctx, g, gateway, schema.SigninRequest{RigID: string(c.Rig)})
}

// openConsole prints a sign-in address, and opens it for a person at a screen.
func openConsole(ctx context.Context, g *Globals, gateway *client.Client, request schema.SigninRequest) error {
	signin, err := gateway.Signin(ctx, request)
	if err != nil {
		return err
	}
	if err := g.Print(signin, signin.URL); err != nil || g.JSON || !atScreen() {
		return err
	}
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	if err := browser.OpenURL(signin.URL); err != nil {
		Note("No browser opened (%v), so open that address yourself.", err)
	}
	return nil
}

// atScreen keeps a script, or a text browser over SSH, from using the code up.
func atScreen() bool {
	return term.IsTerminal(int(os.Stdout.Fd())) && (runtime.GOOS != "linux" || os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "")
}
