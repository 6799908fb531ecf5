package firefox

import (
	"cmp"
	"context"
	"slices"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// inputBatch bounds the events that still arrive after a call is interrupted.
const inputBatch = 64

// tab implements engine.Tab.
type tab struct {
	browser *browser
	id      string
}

func (t *tab) context(frame engine.Frame) string { return cmp.Or(string(frame), t.id) }

// call sends a command about the whole tab.
func (t *tab) call(ctx context.Context, method string, arguments params, result any) error {
	arguments["context"] = t.id
	return t.browser.call(ctx, method, arguments, result)
}

// Show implements engine.Tab.
func (t *tab) Show(ctx context.Context, viewport rig.Display) error {
	return t.call(ctx, "rigs:browser.show", params{"width": viewport.Width, "height": viewport.Height}, nil)
}

// Navigate implements engine.Tab.
func (t *tab) Navigate(ctx context.Context, url string) error {
	_, err := t.load(ctx, "rigs:browser.navigate", params{"url": url})
	return err
}

// Reload implements engine.Tab.
func (t *tab) Reload(ctx context.Context, hard bool) error {
	_, err := t.load(ctx, "rigs:browser.reload", params{"hard": hard})
	return err
}

// Traverse implements engine.Tab.
func (t *tab) Traverse(ctx context.Context, delta int) error {
	_, err := t.load(ctx, "rigs:browser.traverse", params{"delta": delta})
	return err
}

// Settle implements engine.Tab.
func (t *tab) Settle(ctx context.Context, frame engine.Frame) (bool, error) {
	return t.load(ctx, "rigs:browser.settle", params{"frame": t.context(frame)})
}

func (t *tab) load(ctx context.Context, method string, arguments params) (navigated bool, err error) {
	var outcome struct {
		Navigated bool              `json:"navigated"`
		Failure   *engine.LoadError `json:"failure"`
	}
	if err := t.call(ctx, method, arguments, &outcome); err != nil {
		return false, err
	}
	if outcome.Navigated {
		t.browser.setScripted(t.id, false)
	}
	if outcome.Failure != nil {
		return true, outcome.Failure
	}
	return outcome.Navigated, nil
}

// Stop implements engine.Tab.
func (t *tab) Stop(ctx context.Context) error {
	return t.call(ctx, "rigs:browser.stop", params{}, nil)
}

var inputTypes = map[engine.InputKind]string{
	engine.MouseMove: "mousemove", engine.MouseDown: "mousedown", engine.MouseUp: "mouseup",
	engine.Wheel: "wheel", engine.KeyDown: "keydown", engine.KeyUp: "keyup",
}

// Input implements engine.Tab.
func (t *tab) Input(ctx context.Context, events []engine.Input) error {
	for batch := range slices.Chunk(events, inputBatch) {
		inputs := make([]params, len(batch))
		for i, in := range batch {
			inputs[i] = params{
				"type": inputTypes[in.Kind], "x": in.X, "y": in.Y, "button": in.Button, "clickCount": in.Count,
				"deltaX": in.DX, "deltaY": in.DY, "key": in.Key,
			}
		}
		if err := t.call(ctx, "rigs:browser.input", params{"inputs": inputs}, nil); err != nil {
			return err
		}
	}
	return nil
}

// Answer implements engine.Tab.
func (t *tab) Answer(ctx context.Context, accept bool, text *string) error {
	if text == nil {
		t.browser.mu.Lock()
		text = new(t.browser.promptDefault[t.id])
		t.browser.mu.Unlock()
	}
	return t.call(ctx, "browsingContext.handleUserPrompt", params{"accept": accept, "userText": *text}, nil)
}

// Screenshot implements engine.Tab.
func (t *tab) Screenshot(ctx context.Context, clip *engine.Clip) (still.Encoded, error) {
	arguments := params{"quality": still.Quality / 100.0, "scale": 1}
	if clip != nil {
		arguments["clip"] = []int{clip.X, clip.Y, clip.Width, clip.Height}
		arguments["scale"] = cmp.Or(clip.Scale, 1)
	}
	var picture struct {
		Data still.Encoded `json:"data"`
	}
	err := t.call(ctx, "rigs:browser.capture", arguments, &picture)
	return picture.Data, err
}
