package guest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"image"
	"math/bits"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/rigs/rigs/shim/raster"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// The agent's calls on X display :0, to which it connects when first asked.
const (
	// CaptureMethod sends the pixels of the result's areas as Data frames, each
	// an S2 block. Screens are mostly flat, so that costs less than sending them whole.
	CaptureMethod     wire.Method[uint64, Shot]            = "capture"
	SettleMethod      wire.Method[wire.None, wire.None]    = "settle"
	AwaitChangeMethod wire.Method[Seen, *Change]           = "await_change"
	ResizeMethod      wire.Method[image.Point, wire.None]  = "resize"
	PointerMethod     wire.Method[wire.None, PointerState] = "pointer"
)

const (
	// MaxCursorSide bounds a cursor's picture.
	MaxCursorSide = 128
	// MaxPixelBlock bounds the bytes that one of a capture's frames unpacks to.
	MaxPixelBlock = wire.MaxDataBytes / 2
	maxShotAreas  = 8192
)

// ErrNoDisplay says that the X server is not running.
var ErrNoDisplay = &rig.Error{Code: rig.ActionFailed, Field: "display", Detail: "the desktop is not running"}

// IsNoDisplay reports whether a call failed with ErrNoDisplay.
func IsNoDisplay(err error) bool {
	return err != nil && *rig.AsError(err, "") == *ErrNoDisplay
}

// Settle waits, within a limit, until the last input has had its effect.
func (c *Client) Settle(ctx context.Context) error {
	_, err := call(ctx, c, SettleMethod, wire.None{}, flow{})
	return err
}

// Shot is the screen, as a change to the one before.
type Shot struct {
	// Serial is never 0, and stays the same while the screen does.
	Serial uint64
	Size   image.Point
	Areas  []image.Rectangle
}

// Capture gives what has changed since the shot whose Serial is have, or the
// whole screen if that is not the agent's last. It fills pixels with those of
// each area in turn, row by row, as opaque RGBA.
func (c *Client) Capture(ctx context.Context, have uint64, pixels *bytes.Buffer) (Shot, error) {
	shot, err := call(ctx, c, CaptureMethod, have, flow{sink: unpackPixels(pixels)})
	if err = cmp.Or(err, checkDisplay(shot.Size)); err != nil {
		return Shot{}, err
	}
	expected := 0
	for _, area := range shot.Areas {
		if area.Empty() || !area.In(image.Rectangle{Max: shot.Size}) {
			return Shot{}, errMisbehaved("an area that is off the screen")
		}
		expected += raster.Pixels(area) * raster.PixelBytes
	}
	if len(shot.Areas) > maxShotAreas || expected != pixels.Len() {
		return Shot{}, errMisbehaved("pixels that do not match their areas")
	}
	return shot, nil
}

func unpackPixels(into *bytes.Buffer) wire.Sink {
	write := writeWithin(rig.MaxDisplay.Width*rig.MaxDisplay.Height*raster.PixelBytes, into)
	return func(channel wire.Channel, block []byte) error {
		length, err := s2.DecodedLen(block)
		if err != nil || length > MaxPixelBlock {
			return errMisbehaved("too large a block of pixels")
		}
		into.Grow(length)
		pixels, err := s2.Decode(into.AvailableBuffer()[:length], block)
		if err != nil {
			return errMisbehaved("a malformed block of pixels")
		}
		// Done here, this overlaps the agent's packing of the next block.
		toRGBA(pixels)
		return write(channel, pixels)
	}
}

// toRGBA turns blue, green, red and a spare byte, as X has them, into RGBA.
func toRGBA(pixels []byte) {
	const opaque, pairBytes = 0xff<<56 | 0xff<<24, 2 * raster.PixelBytes
	turn := func(pair uint64) uint64 { return bits.RotateLeft64(bits.ReverseBytes64(pair), 24) | opaque }
	for ; len(pixels) >= pairBytes; pixels = pixels[pairBytes:] {
		binary.LittleEndian.PutUint64(pixels, turn(binary.LittleEndian.Uint64(pixels)))
	}
	if len(pixels) >= raster.PixelBytes {
		binary.LittleEndian.PutUint32(pixels, uint32(turn(uint64(binary.LittleEndian.Uint32(pixels)))))
	}
}

func writeWithin(limit int, into *bytes.Buffer) wire.Sink {
	into.Reset()
	write := writeTo(into)
	return func(channel wire.Channel, data []byte) error {
		if into.Len()+len(data) > limit {
			return errMisbehaved("more data than was asked for")
		}
		return write(channel, data)
	}
}

func checkDisplay(size image.Point) error {
	if size.X < 1 || size.Y < 1 || size.X > rig.MaxDisplay.Width || size.Y > rig.MaxDisplay.Height {
		return errMisbehaved("an impossible display size")
	}
	return nil
}

// Seen is what a watcher knows: a shot's Serial, a cursor's and a Change's Copies, or 0.
type Seen struct{ Shot, Cursor, Copies uint64 }

// Change is what a watcher needs beside shots.
type Change struct {
	Cursor
	// Copies counts the times that a program has taken the clipboard.
	Copies uint64
}

// Cursor is the pointer's shape, which shots leave out.
type Cursor struct {
	Serial    uint64
	Size, Hot image.Point
	// Pixels are premultiplied red, green, blue and alpha.
	Pixels []byte
}

// AwaitChange returns once the desktop may differ from what was seen. It gives
// nil if only the screen does.
func (c *Client) AwaitChange(ctx context.Context, seen Seen) (*Change, error) {
	change, err := call(ctx, c, AwaitChangeMethod, seen, flow{wait: forever})
	if change == nil {
		return nil, err
	}
	cursor := change.Cursor
	bounds := image.Rectangle{Max: cursor.Size}
	if !cursor.Hot.In(bounds) || max(cursor.Size.X, cursor.Size.Y) > MaxCursorSide || len(cursor.Pixels) != raster.Pixels(bounds)*raster.PixelBytes {
		return nil, errMisbehaved("an impossible cursor")
	}
	return change, nil
}

// Resize changes the display's mode.
func (c *Client) Resize(ctx context.Context, size image.Point) error {
	_, err := call(ctx, c, ResizeMethod, size, flow{wait: time.Minute})
	return err
}

// PointerState is where the pointer is, on a display of what size.
type PointerState struct{ At, Display image.Point }

// Pointer finds the pointer.
func (c *Client) Pointer(ctx context.Context) (PointerState, error) {
	return checkPointer(call(ctx, c, PointerMethod, wire.None{}, flow{}))
}

func checkPointer(state PointerState, err error) (PointerState, error) {
	if err == nil && !state.At.In(image.Rectangle{Max: state.Display}) {
		err = errMisbehaved("a pointer that is off the screen")
	}
	if err = cmp.Or(err, checkDisplay(state.Display)); err != nil {
		return PointerState{}, err
	}
	return state, nil
}
