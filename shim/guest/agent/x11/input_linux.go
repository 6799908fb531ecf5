package x11

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// dwellTime is a frame, which is how often toolkits look at a moving pointer.
const dwellTime = 17 * time.Millisecond

func (s *session) input(ctx context.Context, request guest.InputRequest, stream *wire.Stream) (state guest.PointerState, err error) {
	select {
	case s.devices.turn <- struct{}{}:
		defer func() { <-s.devices.turn }()
	case <-ctx.Done():
		return state, context.Cause(ctx)
	}
	h := &hand{session: s}
	if request.Devices {
		h.host = stream
	}
	if h.screen, err = s.size(); err != nil {
		return state, err
	}
	for _, step := range request.Steps {
		if !step.At.In(image.Rectangle{Max: h.screen}) {
			return state, rig.FieldError(step.Field, "is at (%d, %d), outside the %d×%d display", step.At.X, step.At.Y, h.screen.X, h.screen.Y)
		}
	}
	defer s.unsettle()
	for _, step := range request.Steps {
		if err := h.perform(ctx, step); err != nil {
			return state, err
		}
	}
	return s.pointer(ctx, wire.None{}, nil)
}

func (h *hand) perform(ctx context.Context, step guest.Step) error {
	pressed := []control{button(step.Button)}
	if len(step.Keys) > 0 {
		var err error
		if pressed, err = h.chord(ctx, step.Keys); err != nil {
			return err
		}
	}
	switch step.Kind {
	case guest.Move:
		return h.move(ctx, step.At)
	case guest.Click, guest.Tap:
		return h.strike(ctx, slices.Repeat(tap(pressed), step.Count))
	case guest.ButtonDown, guest.KeysDown:
		return h.strike(ctx, downs(pressed))
	case guest.ButtonUp, guest.KeysUp:
		return h.strike(ctx, ups(pressed))
	case guest.Type:
		return h.typeText(ctx, step.Text)
	case guest.Dwell:
		return h.dwell(ctx)
	case guest.ReleaseAll:
		return h.releaseAll(ctx)
	}
	return fmt.Errorf("unknown step %d", step.Kind)
}

func downs(controls []control) (strokes []stroke) {
	for _, c := range controls {
		strokes = append(strokes, stroke{c, true})
	}
	return strokes
}

func ups(controls []control) (strokes []stroke) {
	for _, c := range slices.Backward(controls) {
		strokes = append(strokes, stroke{c, false})
	}
	return strokes
}

func tap(controls []control) []stroke { return append(downs(controls), ups(controls)...) }

// dwell goes on past a program that has hung, as a hand would.
func (h *hand) dwell(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, _ = h.ping(limited)
	return h.pause(ctx, dwellTime)
}

func (h *hand) pause(ctx context.Context, length time.Duration) error {
	if err := h.awaitWithin(ctx, length, func() bool { return false }); !errors.Is(err, errLate) {
		return err
	}
	return nil
}

func (h *hand) releaseAll(ctx context.Context) error {
	var buttons, keys []control
	for c := range h.held() {
		if c.button {
			buttons = append(buttons, c)
		} else {
			keys = append(keys, c)
		}
	}
	return errors.Join(h.strike(ctx, ups(buttons)), h.strike(ctx, ups(keys)))
}
