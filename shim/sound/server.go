// Package sound runs a guest's sound server, and records what it plays as
// pieces for a live view.
//
// Pieces are plain samples. They cost an emulated guest no encoding, and give a
// hostile one no decoder to attack in the viewer.
package sound

import (
	"context"
	"fmt"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// Programs find the server through client.conf here, since its usual address
	// holds the machine id, which each clone changes. WebKit's sandbox lets this
	// folder in.
	folder = guest.Home + "/.config/pulse"
	socket = folder + "/native"
	// startLimit allows for emulation on a busy host.
	startLimit = 2 * time.Minute
)

// Server is the script that Start runs, and so belongs in a recipe's Workload.
// The sink sleeps while nothing plays or records. With rewinds it would work
// two seconds ahead, and keep a new recording waiting that long.
const Server = `mkdir -p ` + folder + `
printf '%s\n' 'default-server = unix:` + socket + `' 'autospawn = no' >` + folder + `/client.conf
while true; do
	PULSE_RUNTIME_PATH=` + folder + ` pulseaudio -n --exit-idle-time=-1 --use-pid-file=no --realtime=no --high-priority=no \
		--load='module-null-sink sink_name=speaker format=s16le rate=48000 channels=2 norewinds=1' \
		--load='module-suspend-on-idle timeout=1' --load=module-native-protocol-unix
	sleep 1
done`

const awaitServer = `hash pulseaudio parec && until [ -S ` + socket + ` ]; do sleep 0.01; done`

// Plays reports whether rigs of a kind have sound.
func Plays(kind rig.Kind) bool { return kind == rig.Browser || kind == rig.Desktop }

// Start leaves a sound server running. Call it before any program that may play.
func Start(ctx context.Context, g *guest.Client) error {
	_, err := g.Start(ctx, guest.Command{Argv: guest.Bash(Server)})
	if err == nil {
		err = failure(g.Exec(ctx, guest.Command{Argv: guest.Bash(awaitServer), Timeout: startLimit}, nil))
	}
	if err != nil {
		return fmt.Errorf("start the sound server: %w", err)
	}
	return nil
}

func failure(result guest.ExecResult, err error) error {
	switch {
	case err != nil:
		return err
	case result.TimedOut:
		return context.DeadlineExceeded
	case result.Code != 0:
		return fmt.Errorf("exit code %d: %.500q", result.Code, result.Stderr)
	}
	return nil
}
