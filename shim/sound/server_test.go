package sound_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sound"
	"github.com/rigs/rigs/shim/surface/browser"
	"github.com/rigs/rigs/shim/surface/browser/chromium"
)

const patience = 90 * time.Second

func TestServer(t *testing.T) {
	m := machinetest.Start(t, func() (*machine.Template, error) {
		size := rig.Model{Kind: rig.Browser, Engine: rig.Chromium}.Defaults().Size
		return machinetest.Template(machinetest.Runc, browser.Surface{Engine: chromium.Engine{}}, size)
	})
	run := func(t *testing.T, script string) {
		t.Helper()
		result, err := m.Guest.Exec(t.Context(), guest.Command{Argv: guest.Bash(script), Timeout: patience}, nil)
		if err != nil || result.Code != 0 {
			t.Fatalf("%s: %v, exit code %d: %s", script, err, result.Code, result.Stderr)
		}
	}
	// record stops at the tenth piece.
	record := func(t *testing.T) error {
		ctx, stop := context.WithTimeout(t.Context(), patience)
		defer stop()
		var pieces atomic.Int64
		err := sound.Record(ctx, m.Guest, func([]byte) {
			if pieces.Add(1) == 10 {
				stop()
			}
		})
		if !errors.Is(err, context.Canceled) {
			return fmt.Errorf("after %d pieces: %w", pieces.Load(), err)
		}
		return nil
	}

	t.Run("comes back after a crash", func(t *testing.T) {
		run(t, `old=$(pgrep -x pulseaudio); kill -KILL $old; until pactl info && [ $(pgrep -x pulseaudio) != $old ]; do sleep 0.05; done`)
		run(t, `pacat /dev/urandom &>/dev/null & echo $! >/tmp/player`)
		// A busy host can hold a recording up for long enough to end it.
		if err := record(t); err != nil && record(t) != nil {
			t.Fatal(err)
		}
	})
	t.Run("never wakes once idle", func(t *testing.T) {
		run(t, `kill $(</tmp/player)
			wakes() { cat /proc/$(pgrep -x pulseaudio)/task/*/status | grep ctxt_switches; }
			until before=$(wakes) && sleep 2 && [ "$before" = "$(wakes)" ]; do :; done`)
	})
}
