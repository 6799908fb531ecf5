package guest

import (
	"bytes"
	"context"
	"image"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/raster"
	"github.com/rigs/rigs/shim/wire"
)

// FuzzAnswers gives one answer, and a block of pixels, to each call that has structure.
func FuzzAnswers(f *testing.F) {
	dot := image.Pt(1, 1)
	for _, seed := range []any{
		Shot{Serial: 1, Size: dot, Areas: []image.Rectangle{{Max: dot}}}, Cursor{Size: dot, Pixels: make([]byte, 4)},
		[]Listener{{Port: 80, Process: "a\x00"}}, PointerState{Display: dot},
	} {
		encoded, err := wire.Marshal(seed)
		assert.NilError(f, err)
		f.Add(encoded, s2.Encode(nil, make([]byte, 4)))
	}
	f.Fuzz(func(t *testing.T, body, block []byte) {
		said := answer(cbor.RawMessage(body), nil)
		c := claimFake(t, wire.Mux{"await_change": said, "listeners": said, "pointer": said, "capture": func(_ context.Context, _ []byte, stream *wire.Stream) (any, error) {
			return cbor.RawMessage(body), stream.Send(wire.Data, block)
		}})
		var pixels bytes.Buffer
		if shot, err := c.Capture(t.Context(), 0, &pixels); err == nil {
			for _, area := range shot.Areas {
				size := raster.Pixels(area) * raster.PixelBytes
				assert.Assert(t, area.In(image.Rectangle{Max: shot.Size}) && len(pixels.Next(size)) == size)
			}
		}
		if cursor, _ := c.AwaitChange(t.Context(), Seen{}); cursor != nil {
			assert.Assert(t, min(cursor.Size.X, cursor.Size.Y) > 0 && len(cursor.Pixels) == cursor.Size.X*cursor.Size.Y*raster.PixelBytes)
		}
		listeners, _ := c.Listeners(t.Context())
		for _, l := range listeners {
			assert.Assert(t, l.Port != Port && len(l.Process) <= maxProcessBytes)
		}
		if state, err := c.Pointer(t.Context()); err == nil {
			assert.Assert(t, state.At.In(image.Rectangle{Max: state.Display}))
		}
	})
}
