package guest

import (
	"context"
	"image"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// InputMethod performs steps in order. Only the guest knows its keymap and how
// far its programs have read, so it sets the pace. On a machine with input
// devices it sends each batch of DeviceEvents as a Data frame, for the host to
// inject, and sends the next once X has seen them all.
const InputMethod wire.Method[InputRequest, PointerState] = "input"

// InputRequest is steps that run with no other input between them.
type InputRequest struct {
	Steps   []Step
	Devices bool
}

// StepKind is what a Step does.
type StepKind uint8

// The kinds of step.
const (
	// Move takes the pointer to At.
	Move StepKind = iota
	// Click presses and releases Button, Count times.
	Click
	ButtonDown
	ButtonUp
	// Tap presses and releases Keys, Count times.
	Tap
	KeysDown
	KeysUp
	// Type types Text, whatever the state of Caps Lock.
	Type
	// Dwell lets programs react to a pointer that is dragging.
	Dwell
	// ReleaseAll lets go of every key and button.
	ReleaseAll
)

// Step is a part of an action.
type Step struct {
	Kind StepKind
	At   image.Point `cbor:",omitzero"`
	// Field is the argument to name if At is off the display. No step runs then.
	Field  string    `cbor:",omitzero"`
	Button Button    `cbor:",omitzero"`
	Keys   rig.Chord `cbor:",omitzero"`
	Count  int       `cbor:",omitzero"`
	Text   string    `cbor:",omitzero"`
}

// Button is a pointer button, by X11's number.
type Button uint8

// The buttons.
const (
	LeftButton Button = iota + 1
	MiddleButton
	RightButton
	WheelUp
	WheelDown
	WheelLeft
	WheelRight
	BackButton
	ForwardButton
)

const (
	// MaxDeviceEvents fits a batch, with a report after each event, in virtio's
	// queue of 64 and evdev's. Past either, events are silently lost.
	MaxDeviceEvents = 24
	// TabletUnits is how many positions each axis of the tablet has.
	TabletUnits = 1 << 15
	// typingTime is the longest that a slow program may take over one character.
	typingTime = 100 * time.Millisecond
)

// DeviceEvent is a key if Scancode is set, a button if Button is, and otherwise
// a place on the tablet.
type DeviceEvent struct {
	_ struct{} `cbor:",toarray"`
	// Scancode is that of a PC keyboard, with the top bit for the prefix E0.
	Scancode uint8
	Button   Button
	Down     bool
	X, Y     uint16
}

// Inject feeds a machine's input devices.
type Inject func(ctx context.Context, events []DeviceEvent) error

// Input performs steps, through inject unless it is nil. After a failure keys
// and buttons may be down.
func (c *Client) Input(ctx context.Context, steps []Step, inject Inject) (PointerState, error) {
	var f flow
	for _, step := range steps {
		f.wait += time.Second + time.Duration(len(step.Text)+step.Count)*typingTime
	}
	if inject != nil {
		// The call's own clock stops while its sink runs.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience+f.wait, errSilent)
		defer cancel()
		f.sink = func(_ wire.Channel, data []byte) error {
			var events []DeviceEvent
			if wire.Unmarshal(data, &events) != nil || len(events) > MaxDeviceEvents {
				return errMisbehaved("malformed input events")
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return inject(ctx, events)
		}
	}
	return checkPointer(call(ctx, c, InputMethod, InputRequest{Steps: steps, Devices: inject != nil}, f))
}
