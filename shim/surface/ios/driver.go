// Package ios runs the verbs of an iOS rig, on a simulator and its WebDriverAgent.
package ios

import (
	"context"
	"errors"
	"image"
	"strings"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/backend/ios/simctl"
	"github.com/rigs/rigs/shim/backend/ios/wda"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/mobile"
)

// Driver is a mobile.Driver with a clipboard.
type Driver struct {
	*mobile.Driver
	device simctl.Device
}

var _ surface.Clipboard = Driver{}

// NewDriver takes a device whose agent has a session. With hostAccess, spawn works and Safari takes input.
func NewDriver(ctx context.Context, device simctl.Device, agent *wda.Client, hostAccess bool) (Driver, error) {
	screen, err := agent.Screen(ctx)
	if err != nil {
		return Driver{}, err
	}
	h := &handset{device: device, agent: agent, hostAccess: hostAccess, short: int(min(screen.Width, screen.Height)), long: int(max(screen.Width, screen.Height))}
	if h.short < 1 {
		return Driver{}, errors.New("WebDriverAgent gave the screen no size")
	}
	shared, err := mobile.NewDriver(ctx, h)
	return Driver{shared, device}, err
}

// ReadClipboard implements surface.Clipboard.
func (d Driver) ReadClipboard(ctx context.Context) (rig.Clipboard, error) {
	text, err := d.device.Paste(ctx)
	if errors.Is(err, simctl.ErrTooMuchOutput) {
		err = rig.Errorf(rig.TooLarge, "the clipboard holds more than %d MiB of text", rig.MaxClipboardTextBytes>>20)
	}
	return rig.Clipboard{Text: strings.ToValidUTF8(string(text), "\uFFFD")}, err
}

// WriteClipboard implements surface.Clipboard.
func (d Driver) WriteClipboard(ctx context.Context, content rig.Clipboard) error {
	if content.Image != nil || len(content.Files) > 0 {
		return rig.Errorf(rig.Unsupported, "an iOS rig's clipboard takes only text")
	}
	return d.device.Copy(ctx, content.Text)
}

// handset implements mobile.Handset.
type handset struct {
	device     simctl.Device
	agent      *wda.Client
	hostAccess bool
	// short and long are the screen's sides, in points.
	short, long int

	mu sync.Mutex // guards the last capture, which saves decoding a screen that stands still
	// file is what shot was decoded from.
	file string
	shot mobile.Shot
}

func (h *handset) Capture(ctx context.Context) (mobile.Shot, error) {
	file, err := h.agent.Screenshot(ctx)
	if err != nil {
		return mobile.Shot{}, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if file == h.file && file != "" {
		return h.shot, nil
	}
	picture, err := still.Encoded(file).Decode()
	if err != nil {
		return mobile.Shot{}, err
	}
	h.file, h.shot = file, mobile.Shot{Pixels: picture.RGBA(), Display: rig.Display{Width: h.short, Height: h.long}}
	if size := picture.Bounds().Size(); size.X > size.Y {
		h.shot.Display = rig.Display{Width: h.long, Height: h.short}
	}
	return h.shot, nil
}

func (h *handset) Tap(ctx context.Context, at image.Point) error {
	return h.outsideSafari(ctx, func() error { return h.agent.Tap(ctx, at) })
}

func (h *handset) Swipe(ctx context.Context, from, to image.Point, duration time.Duration) error {
	return h.outsideSafari(ctx, func() error { return h.agent.Swipe(ctx, from, to, duration) })
}

func (h *handset) Close() error {
	h.agent.Close()
	return nil
}

func (h *handset) Act(ctx context.Context, call surface.Call) (rig.Result, error) {
	switch args := call.Action.Args.(type) {
	case *rig.TypeArgs:
		return h.typeText(ctx, args.Text)
	case *rig.IOSKeyArgs:
		return h.key(ctx, args)
	case *rig.ButtonArgs:
		return h.button(ctx, call.Action.Verb.Name)
	case *rig.InstallArgs:
		return rig.Result{Text: "Installed the app."}, h.device.Install(ctx, call.App)
	case *rig.BundleArgs:
		return h.manageApp(ctx, call.Action.Verb.Name, args.BundleID)
	case *rig.OpenURLArgs:
		return h.openURL(ctx, args.URL)
	case *rig.ArgvArgs:
		return h.spawn(ctx, args)
	}
	return rig.Result{}, rig.Errorf(rig.Unsupported, "an iOS rig cannot run %s", call.Action.Verb.Name)
}
