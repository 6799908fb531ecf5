package webkit

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// Input sends events to the driver together, around those that it gets wrong.
func (t *tab) Input(ctx context.Context, events []engine.Input) error {
	if err := t.browser.rest(ctx); err != nil {
		return err
	}
	t.forgetLoad()
	d := t.browser.driver
	err := d.at(ctx, t.id, func() error {
		b := batch{tab: t}
		for _, event := range events {
			if err := b.add(ctx, event); err != nil {
				return err
			}
		}
		return b.flush(ctx)
	})
	if err != nil {
		return err
	}
	return t.finishDoubleClick(ctx, events)
}

// finishDoubleClick fires the dblclick of a press and a release that came apart,
// since the driver counts clicks only within one command.
func (t *tab) finishDoubleClick(ctx context.Context, events []engine.Input) error {
	i := slices.IndexFunc(events, func(e engine.Input) bool { return e.Kind == engine.MouseDown || e.Kind == engine.MouseUp })
	if i < 0 || events[i].Kind != engine.MouseUp || events[i].Button != engine.Left || events[i].Count != 2 {
		return nil
	}
	_, err := t.Eval(ctx, engine.Top, fmt.Sprintf(`String(document.elementFromPoint(%[1]d, %[2]d)?.dispatchEvent(new MouseEvent("dblclick",
		{bubbles: true, cancelable: true, composed: true, detail: 2, clientX: %[1]d, clientY: %[2]d})))`, events[i].X, events[i].Y))
	return err
}

// batch is events that the driver has yet to be sent.
type batch struct {
	tab    *tab
	events []engine.Input
}

func (b *batch) add(ctx context.Context, event engine.Input) error {
	d := b.tab.browser.driver
	dragging := d.held.note(event)
	switch isButton := event.Kind == engine.MouseDown || event.Kind == engine.MouseUp; {
	case event.Kind == engine.Wheel:
		return b.turnWheel(ctx, event)
	case isButton && event.Button != engine.Left:
		// The driver releases every button as the left one, which would click.
		return b.thenShell(ctx, "button", event, params{"button": event.Button, "down": event.Kind == engine.MouseDown, "keys": d.held.keys})
	case dragging && event.Kind == engine.MouseMove:
		b.events = append(b.events, event)
		return b.thenShell(ctx, "followDrag", event, params{"drop": false})
	case dragging:
		if err := b.thenShell(ctx, "followDrag", event, params{"drop": true}); err != nil {
			return err
		}
	}
	b.events = append(b.events, event)
	return nil
}

// turnWheel uses a new wheel each time, because WebKit takes a wheel's last
// turn off its next.
func (b *batch) turnWheel(ctx context.Context, event engine.Input) error {
	if err := b.flush(ctx); err != nil {
		return err
	}
	wheel := engine.Actions([]engine.Input{event})
	wheel[0].ID = rand.Text()
	return b.perform(ctx, wheel)
}

func (b *batch) thenShell(ctx context.Context, method string, at engine.Input, args params) error {
	if err := b.flush(ctx); err != nil {
		return err
	}
	args["x"], args["y"] = at.X, at.Y
	return b.tab.call(ctx, method, args, nil)
}

func (b *batch) flush(ctx context.Context) error {
	if len(b.events) == 0 {
		return nil
	}
	sources := engine.Actions(b.events)
	b.events = nil
	return b.perform(ctx, sources)
}

func (b *batch) perform(ctx context.Context, sources []engine.Source) error {
	return b.tab.browser.driver.command(ctx, "actions", params{"actions": sources}, nil)
}

// held is what is down.
type held struct {
	keys map[string]bool
	// moved is set once the pointer has moved with the left button down.
	left, moved bool
}

// note follows an event, and reports whether it moves or ends a drag.
func (h *held) note(event engine.Input) (dragging bool) {
	switch event.Kind {
	case engine.KeyDown:
		h.keys[event.Key] = true
	case engine.KeyUp:
		delete(h.keys, event.Key)
	case engine.MouseMove:
		h.moved = h.left
		return h.moved
	case engine.MouseDown, engine.MouseUp:
		if event.Button == engine.Left {
			dragging = h.moved && event.Kind == engine.MouseUp
			h.left, h.moved = event.Kind == engine.MouseDown, false
		}
	case engine.Wheel:
	}
	return dragging
}
