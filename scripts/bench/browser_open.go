package main

import (
	"context"
	"encoding/base64"
	"errors"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
)

const browserOpenRounds = 3

// benchBrowserOpen times the open of a browser in a VM through its first screenshot.
func benchBrowserOpen(ctx context.Context, b *bench) error {
	actions, _, err := rig.ParseActions(rig.Browser, []byte(`{"action": "screenshot"}`))
	if err != nil {
		return err
	}
	var first rig.Result
	// checked keeps the decoding of the picture out of the time.
	checked := func(run trial) trial {
		return func(round int) (time.Duration, error) {
			took, err := run(round)
			if err != nil {
				return 0, err
			}
			encoded, err := base64.StdEncoding.DecodeString(first.Image.Base64)
			_, viewErr := decodeViewport(encoded)
			return took, errors.Join(err, viewErr)
		}
	}
	cold, err := b.coldBoot(ctx, chromiumSurface, chromiumModel, func(m *machine.Machine) (err error) {
		first, err = m.Driver.Act(ctx, surface.Call{Action: actions[0]})
		return err
	})
	if err != nil {
		return err
	}
	booted, err := medians(browserOpenRounds, checked(cold))
	if err != nil {
		return err
	}
	request := schema.OpenRequest{Surface: "browser", Engine: rig.Chromium, Backend: "qemu-tcg"}
	shoot := func(ctx context.Context, c *client.Client, id string) (err error) {
		first, err = c.Act(ctx, id, client.Action{Verb: "screenshot", Args: object{}}, nil)
		return err
	}
	for _, mode := range []struct {
		name  string
		flags []string
	}{{"empty pool", emulatedNoPool}, {"from the pool", emulated}} {
		err := b.withUp(ctx, mode.flags, func(up *stack.Up) error {
			open := checked(openTrial(ctx, up.Agent, request, shoot))
			times, err := medians(browserOpenRounds, func(round int) (time.Duration, error) {
				if err := rested(ctx, up.Daemon); err != nil {
					return 0, err
				}
				return open(round)
			})
			if err == nil {
				b.faster("Open a browser, "+mode.name, times[0], "cold boot", booted[0], target{atLeast: 10})
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// rested waits until a daemon's machines have stopped working, which takes a
// pool of browsers longer than quiet allows.
func rested(ctx context.Context, daemon *stack.Daemon) error {
	const window, busySeconds = 2 * time.Second, 0.05
	for last := -1.0; ; {
		processes, err := daemon.Descendants()
		if err != nil {
			return err
		}
		used := 0.0
		for _, process := range processes {
			// A process that has just ended counts for nothing.
			if proc, err := procfs.NewProc(process.PID); err == nil {
				stat, _ := proc.Stat()
				used += stat.CPUTime()
			}
		}
		if used >= last && used-last < busySeconds {
			return nil
		}
		last = used
		select {
		case <-time.After(window):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
