package x11

import (
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"slices"
	"time"

	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// deliveryLimit allows for emulation on a busy host.
	deliveryLimit = 30 * time.Second
	// inFlight is how long events may still arrive after their call is cancelled.
	inFlight = 250 * time.Millisecond
	// keycodeOffset is what X adds to Linux's numbers for keys.
	keycodeOffset = 8
	// maxFakeEvents makes one batch of the characters that are typed ahead, Shift and all.
	maxFakeEvents = 4 * typeAhead
)

// control is a key or a button.
type control struct {
	button bool
	code   byte
}

func key(code xproto.Keycode) control   { return control{code: byte(code)} }
func button(which guest.Button) control { return control{button: true, code: byte(which)} }

// stroke is a control going down or up.
type stroke struct {
	control
	down bool
}

// devices is the state of the keyboard and the pointer.
type devices struct {
	// turn is held for a whole call, and guards fromHost.
	turn chan struct{}
	// fromHost says whether a control was last pressed on a device, where alone
	// it can be released.
	fromHost map[control]bool

	// The session's lock guards these, which raw events keep.
	held             map[control]bool
	strokes, motions int
}

func (s *session) openDevices() error {
	s.devices = devices{turn: make(chan struct{}, 1), fromHost: map[control]bool{}, held: map[control]bool{}}
	return s.selectRawEvents()
}

func (s *session) sawRaw(kind uint16, detail byte) {
	d := &s.devices
	s.mu.Change(func() {
		c := control{button: kind >= rawButtonPress, code: detail}
		switch kind {
		case rawMotion:
			d.motions++
			return
		case rawKeyPress, rawButtonPress:
			d.held[c] = true
		default:
			delete(d.held, c)
		}
		d.strokes++
	})
}

// extendedScancodes are those of Linux's keys from 96 on. Below, the two agree.
var extendedScancodes = [...]uint8{
	0x9c, 0x9d, 0xb5, 0, 0xb8, 0, 0xc7, 0xc8, 0xc9, 0xcb, 0xcd, 0xcf, 0xd0, 0xd1, 0xd2, 0xd3,
	125 - 96: 0xdb, 0xdc, 0xdd,
}

// event gives the stroke as a device's, unless no device has that control. The
// wheel is left out: the tablet's turns only one way, and toolkits take its
// first notch in a window as a starting point and do not scroll.
func (k stroke) event() (event guest.DeviceEvent, ok bool) {
	event.Down = k.down
	switch linux := int(k.code) - keycodeOffset; {
	case k.button:
		event.Button = guest.Button(k.code)
		return event, event.Button < guest.WheelUp || event.Button > guest.WheelRight
	case linux <= 83 || linux >= 86 && linux <= 88:
		event.Scancode = uint8(linux)
	case linux >= 96 && linux-96 < len(extendedScancodes):
		event.Scancode = extendedScancodes[linux-96]
	}
	return event, event.Scancode != 0
}

// hand makes one call's input, and returns from each method once X has
// delivered it. That keeps order between the keyboard and the pointer.
type hand struct {
	*session
	// host is nil on a machine without input devices.
	host   *wire.Stream
	screen image.Point
	keys   *keymap
}

func (h *hand) move(ctx context.Context, to image.Point) error {
	return h.confirm(ctx, &h.devices.motions, 1, func() error {
		if h.host == nil {
			xtest.FakeInput(h.x, xproto.MotionNotify, 0, 0, h.root, int16(to.X), int16(to.Y), 0)
			return nil
		}
		centre := func(pixel, side int) uint16 { return uint16((2*pixel + 1) * guest.TabletUnits / (2 * side)) }
		x, y := centre(to.X, h.screen.X), centre(to.Y, h.screen.Y)
		// Linux drops a repeated position, though a program may have moved the
		// pointer since. X sees only the last of a report.
		return h.inject([]guest.DeviceEvent{{X: x ^ 1, Y: y ^ 1}, {X: x, Y: y}})
	})
}

// strike makes strokes of one device. They go through the host if it has them all.
func (h *hand) strike(ctx context.Context, strokes []stroke) error {
	return h.strikeOn(ctx, h.onDevices(strokes), strokes)
}

func (h *hand) onDevices(strokes []stroke) bool {
	return h.host != nil && !slices.ContainsFunc(strokes, func(k stroke) bool { _, ok := k.event(); return !ok })
}

func (h *hand) strikeOn(ctx context.Context, host bool, strokes []stroke) error {
	most := maxFakeEvents
	if host {
		most = guest.MaxDeviceEvents
	}
	for len(strokes) > 0 {
		batch := strokes[:batchEnd(strokes, most)]
		strokes = strokes[len(batch):]
		if err := h.strikeBatch(ctx, host, h.effective(batch)); err != nil {
			return err
		}
	}
	return nil
}

// batchEnd ends a batch with nothing down if it can, since a key that stays down
// while the machine stalls would repeat.
func batchEnd(strokes []stroke, most int) int {
	if len(strokes) <= most {
		return len(strokes)
	}
	end, down := most, 0
	for i, k := range strokes[:most] {
		if k.down {
			down++
		} else if down--; down == 0 {
			end = i + 1
		}
	}
	return end
}

// effective leaves out strokes that would change nothing, and so never be seen.
func (h *hand) effective(strokes []stroke) (kept []stroke) {
	held := h.held()
	for _, k := range strokes {
		if held[k.control] != k.down {
			held[k.control], kept = k.down, append(kept, k)
		}
	}
	return kept
}

func (h *hand) held() map[control]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.devices.held)
}

func (h *hand) strikeBatch(ctx context.Context, host bool, strokes []stroke) error {
	return h.confirm(ctx, &h.devices.strokes, len(strokes), func() error {
		if !host {
			// A window manager that handles one press while the next is made can swallow it.
			xproto.GrabServer(h.x)
			defer xproto.UngrabServer(h.x)
		}
		var events []guest.DeviceEvent
		for _, k := range strokes {
			if k.down {
				h.devices.fromHost[k.control] = host
			}
			if event, _ := k.event(); h.devices.fromHost[k.control] && h.host != nil {
				events = append(events, event)
			} else {
				h.fake(k)
			}
		}
		return h.inject(events)
	})
}

func (h *hand) fake(k stroke) {
	kind := byte(xproto.KeyPress)
	if k.button {
		kind = xproto.ButtonPress
	}
	if !k.down {
		kind++
	}
	xtest.FakeInput(h.x, kind, k.code, 0, xproto.WindowNone, 0, 0, 0)
}

func (h *hand) inject(events []guest.DeviceEvent) error {
	if len(events) == 0 {
		return nil
	}
	data, err := wire.Marshal(events)
	if err != nil {
		return err
	}
	return h.host.Send(wire.Data, data)
}

// confirm runs send, and waits for a count of raw events to grow by that many.
func (h *hand) confirm(ctx context.Context, count *int, events int, send func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	h.mu.Lock()
	wanted := *count + events
	h.mu.Unlock()
	arrived := func() bool { return *count >= wanted }
	if err := send(); err != nil {
		return err
	}
	err := h.awaitWithin(ctx, deliveryLimit, arrived)
	if ctx.Err() != nil {
		// The next call must know what is down.
		_ = h.awaitWithin(h.life, inFlight, arrived)
	} else if errors.Is(err, errLate) {
		return fmt.Errorf("the desktop took no input for %v; a program may have frozen it", deliveryLimit)
	}
	return err
}
