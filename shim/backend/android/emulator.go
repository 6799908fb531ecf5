package android

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/rigs/rigs/shim/adb"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/android"
	"github.com/rigs/rigs/shim/surface/mobile"
)

const (
	bootTimeout = 10 * time.Minute
	bootPoll    = 250 * time.Millisecond
	// askTimeout bounds one question to the emulator or to Android.
	askTimeout = 20 * time.Second
)

// bootSteps are passed in order. Each script exits with 0 once its step is over.
var bootSteps = []struct{ detail, script string }{
	{"waiting for adb", "true"},
	{"waiting for Android to boot", `[ "$(getprop sys.boot_completed)" = 1 ] && [ "$(getprop init.svc.bootanim)" != running ]`},
	{"waiting for Android's services", `for s in activity package window; do [ "$(service check $s)" = "Service $s: found" ] || exit 1; done`},
	{"unlocking the screen", "svc power stayon true && input keyevent KEYCODE_WAKEUP && wm dismiss-keyguard"},
}

// emulator implements device.Device.
type emulator struct {
	*cell
	dir    string
	adb    adb.Device
	driver *mobile.Driver
}

func newEmulator(c *cell, dir string) *emulator {
	dial := func(ctx context.Context) (net.Conn, error) { return c.dial(ctx, serverSocket) }
	return &emulator{cell: c, dir: dir, adb: adb.Device{Dial: dial, Address: "127.0.0.1:" + strconv.Itoa(consolePort+1)}}
}

func (e *emulator) boot(ctx context.Context, progress func(step string)) (err error) {
	deadline := time.Now().Add(bootTimeout)
	for _, step := range bootSteps {
		progress(step.detail)
		for {
			if err = e.ask(ctx, "sh", "-c", step.script); err == nil {
				break
			}
			if time.Now().After(deadline) {
				return fmt.Errorf("still %s after %v: %w; the emulator said: %s", step.detail, bootTimeout, err, e.words.Summary())
			}
			if err := pace.Sleep(ctx, bootPoll); err != nil {
				return err
			}
			if err := e.Err(); err != nil {
				return err
			}
		}
	}
	e.driver, err = android.NewDriver(ctx, e.adb)
	return err
}

// ask runs a command that must succeed. It connects first, since adbd restarts
// during a boot and the server gives up on a device that is parked for long.
func (e *emulator) ask(ctx context.Context, argv ...string) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := e.adb.Connect(ctx); err != nil {
		return err
	}
	var words backend.Console
	code, err := e.adb.Run(ctx, adb.Command{Argv: argv, Stdout: &words, Stderr: &words})
	if err == nil && code != 0 {
		return fmt.Errorf("exit code %d: %s", code, words.Summary())
	}
	return err
}

func (e *emulator) Driver() surface.Driver { return e.driver }

func (e *emulator) Display() rig.Display { return e.driver.Display() }

func (e *emulator) Ping(ctx context.Context) error { return e.ask(ctx, "true") }

func (e *emulator) Pause(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return e.tell(ctx, "avd stop")
}

// Resume returns once adb answers, and corrects the clock.
func (e *emulator) Resume(ctx context.Context) error {
	if err := e.tell(ctx, "avd start"); err != nil {
		return err
	}
	for e.Ping(ctx) != nil {
		if err := errors.Join(pace.Sleep(ctx, bootPoll), e.Err()); err != nil {
			return err
		}
	}
	if err := e.ask(ctx, "cmd", "alarm", "set-time", strconv.FormatInt(time.Now().UnixMilli(), 10)); err != nil {
		slog.Warn("set an emulator's clock", "error", err)
	}
	return nil
}

func (e *emulator) Disk() (uint64, error) { return backend.AllocatedUnder(e.dir), nil }

func (e *emulator) Destroy() error {
	e.kill()
	return os.RemoveAll(e.dir)
}
