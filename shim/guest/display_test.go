package guest

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func sendThen(data []byte, result any) handler {
	return func(_ context.Context, _ []byte, stream *wire.Stream) (any, error) {
		return result, stream.Send(wire.Data, data)
	}
}

func TestHostileDesktopIsRefused(t *testing.T) {
	ctx, size, pixel := t.Context(), image.Pt(8, 8), make([]byte, 4)
	calls := map[string]func(*Client) error{
		"capture":      func(c *Client) error { return second(c.Capture(ctx, 0, new(bytes.Buffer))) },
		"await_change": func(c *Client) error { return second(c.AwaitChange(ctx, Seen{})) },
		"pointer":      func(c *Client) error { return second(c.Pointer(ctx)) },
		"input": func(c *Client) error {
			return second(c.Input(ctx, nil, func(context.Context, []DeviceEvent) error { return nil }))
		},
		"read_selection": func(c *Client) error {
			_, _, err := c.ReadSelection(ctx, SelectionRequest{Targets: TextTargets, Limit: 3})
			return err
		},
	}
	shot := func(areas ...image.Rectangle) Shot { return Shot{Serial: 1, Size: size, Areas: areas} }
	block, fullBlock := s2.Encode(nil, pixel), s2.Encode(nil, make([]byte, MaxPixelBlock))
	endless := func(_ context.Context, _ []byte, stream *wire.Stream) (_ any, err error) {
		for err == nil {
			err = stream.Send(wire.Data, fullBlock)
		}
		return nil, err
	}
	longBatch, _ := wire.Marshal(make([]DeviceEvent, MaxDeviceEvents+1))
	for name, test := range map[string]struct {
		method string
		agent  handler
	}{
		"huge screen":      {"capture", answer(Shot{Size: image.Pt(1<<20, 1<<20)}, nil)},
		"area off screen":  {"capture", sendThen(block, shot(image.Rect(8, 0, 9, 1)))},
		"inside-out area":  {"capture", sendThen(block, shot(image.Rectangle{Min: image.Pt(1, 1)}))},
		"too few pixels":   {"capture", sendThen(block, shot(image.Rect(0, 0, 2, 1)))},
		"endless pixels":   {"capture", endless},
		"huge block":       {"capture", sendThen(binary.AppendUvarint(nil, 1<<31), shot())},
		"cut block":        {"capture", sendThen(block[:len(block)-1], shot(image.Rect(0, 0, 1, 1)))},
		"short cursor":     {"await_change", answer(Cursor{Size: size, Pixels: pixel}, nil)},
		"stray hot spot":   {"await_change", answer(Cursor{Size: image.Pt(1, 1), Hot: size, Pixels: pixel}, nil)},
		"huge cursor":      {"await_change", answer(Cursor{Size: image.Pt(129, 1), Pixels: make([]byte, 4*129)}, nil)},
		"stray pointer":    {"pointer", answer(PointerState{At: size, Display: size}, nil)},
		"long batch":       {"input", sendThen(longBatch, PointerState{Display: size})},
		"long selection":   {"read_selection", sendThen(pixel, Selected{Target: TextTargets[0]})},
		"a foreign target": {"read_selection", answer(Selected{Target: "text/html"}, nil)},
	} {
		if err := calls[test.method](claimFake(t, wire.Mux{test.method: test.agent})); !rig.HasCode(err, rig.ActionFailed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEndlessInputEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		batch, _ := wire.Marshal(make([]DeviceEvent, 1))
		c := claimFake(t, wire.Mux{"input": func(_ context.Context, _ []byte, stream *wire.Stream) (_ any, err error) {
			for err == nil {
				err = stream.Send(wire.Data, batch)
			}
			return nil, err
		}})
		slow := func(context.Context, []DeviceEvent) error { time.Sleep(time.Second); return nil }
		if _, err := c.Input(t.Context(), nil, slow); !rig.HasCode(err, rig.OutcomeUnknown) {
			t.Errorf("got %v", err)
		}
	})
}
