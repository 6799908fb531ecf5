package desktop

import (
	"archive/tar"
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"image"
	"io/fs"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
)

const (
	sessionScript = "/usr/local/lib/rigs/session.sh"
	runtimeDir    = "/run/user/1000"
	// startLimit allows for emulation on a busy host.
	startLimit     = 5 * time.Minute
	maxQuotedBytes = 1000
	maxRestRounds  = 10
)

// Env puts a command on the desktop.
var Env = rig.Env{
	"DISPLAY":                  ":0",
	"XDG_RUNTIME_DIR":          runtimeDir,
	"XDG_CURRENT_DESKTOP":      "XFCE",
	"XDG_SESSION_TYPE":         "x11",
	"XDG_MENU_PREFIX":          "xfce-",
	"DBUS_SESSION_BUS_ADDRESS": "unix:path=" + runtimeDir + "/bus",
	"GSETTINGS_BACKEND":        "keyfile",
	// There is no screen reader and no graphics card.
	"NO_AT_BRIDGE":                   "1",
	"GTK_A11Y":                       "none",
	"GSK_RENDERER":                   "cairo",
	"WEBKIT_DISABLE_DMABUF_RENDERER": "1",
}

//go:embed root
var root embed.FS

// settings is a tar archive of the files that are laid over the pack.
var settings = func() []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	files, err := fs.Sub(root, "root")
	if err := errors.Join(err, writer.AddFS(files), writer.Close()); err != nil {
		panic(err)
	}
	return archive.Bytes()
}()

func installSettings(ctx context.Context, g *guest.Client, archive []byte) error {
	if err := sudo(ctx, g, archive, "tar", "--extract", "--touch", "--no-overwrite-dir", "--directory=/"); err != nil {
		return fmt.Errorf("install the desktop's settings: %w", err)
	}
	return nil
}

func sudo(ctx context.Context, g *guest.Client, stdin []byte, argv ...string) error {
	result, err := g.Exec(ctx, guest.Command{Argv: append([]string{"sudo"}, argv...), Stdin: stdin, Timeout: startLimit}, nil)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("exit code %d: %.500q", result.Code, result.Stderr)
	}
	return err
}

// restingPlace is where the pointer starts.
func restingPlace() image.Point {
	display := rig.Model{Kind: rig.Desktop}.Defaults().Display
	return image.Pt(display.Width/2, display.Height/2)
}

// startSession starts X and XFCE, and waits until they are drawn.
func startSession(ctx context.Context, g *guest.Client) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, errors.New("it did not start in time"))
	defer cancel()
	process, err := g.Start(ctx, guest.Command{Argv: []string{"bash", sessionScript}, Env: Env})
	if err == nil {
		err = awaitReady(ctx, g, process)
	}
	if err == nil {
		err = awaitRest(ctx, g)
	}
	if err != nil {
		return fmt.Errorf("start the desktop: %w", err)
	}
	return nil
}

// awaitReady waits for the one line that the script writes to standard output.
func awaitReady(ctx context.Context, g *guest.Client, process string) error {
	var said []byte
	for offset := int64(0); ; {
		output, err := g.Output(ctx, guest.OutputRequest{ID: process, Offset: offset, Wait: startLimit})
		if err != nil || len(output.Stdout) > 0 {
			return err
		}
		offset, said = output.NextOffset, append(said, output.Stderr...)
		if said = said[max(0, len(said)-maxQuotedBytes):]; output.Exit != nil {
			return fmt.Errorf("it exited with code %d: %q", output.Exit.Code, said)
		}
	}
}

// awaitRest returns once the screen has stopped changing.
func awaitRest(ctx context.Context, g *guest.Client) error {
	var pixels bytes.Buffer
	var have uint64
	for range maxRestRounds {
		if _, err := g.Input(ctx, []guest.Step{{Kind: guest.Move, At: restingPlace()}}, nil); err != nil {
			return err
		}
		if err := g.Settle(ctx); err != nil {
			return err
		}
		shot, err := g.Capture(ctx, have, &pixels)
		if err != nil || shot.Serial == have {
			return err
		}
		have = shot.Serial
	}
	return nil
}

// revive starts the desktop again, unless another call has just done so.
func (d *driver) revive(ctx context.Context) error {
	// A caller that leaves must not leave the desktop half started.
	done := make(chan error, 1)
	go func(ctx context.Context) {
		d.reviving.Lock()
		defer d.reviving.Unlock()
		_, err := d.guest.Pointer(ctx)
		if guest.IsNoDisplay(err) {
			d.stills.Forget()
			d.restarted.Store(true)
			err = startSession(ctx, d.guest)
		}
		done <- err
	}(context.WithoutCancel(ctx))
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
