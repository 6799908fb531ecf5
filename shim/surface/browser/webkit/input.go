package webkit

import (
	"context"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// Input sends events together, except that the shell must see each step of what
// may be a drag-and-drop.
func (t *tab) Input(ctx context.Context, events []engine.Input) error {
	t.forgetLoad()
	d := t.browser.driver
	return d.at(ctx, place{tab: t.id}, func() error {
		sent := 0
		send := func(end int) error {
			batch := events[sent:end]
			if sent = end; len(batch) == 0 {
				return nil
			}
			return d.command(ctx, "actions", params{"actions": engine.Actions(batch)}, nil)
		}
		for i, event := range events {
			if !d.grip.drags(event) {
				continue
			}
			drop, end := event.Kind == engine.MouseUp, i+1
			if drop {
				end = i
			}
			if err := send(end); err != nil {
				return err
			}
			if err := t.call(ctx, "followDrag", params{"x": event.X, "y": event.Y, "drop": drop}, nil); err != nil {
				return err
			}
		}
		return send(len(events))
	})
}

// grip is the state of the left button.
type grip struct{ down, moved bool }

// drags notes an event, and reports whether it moves or ends a drag.
func (g *grip) drags(event engine.Input) bool {
	switch {
	case event.Kind == engine.MouseMove:
		g.moved = g.down
		return g.moved
	case event.Kind == engine.MouseDown && event.Button == engine.Left:
		*g = grip{down: true}
	case event.Kind == engine.MouseUp && event.Button == engine.Left:
		moved := g.moved
		*g = grip{}
		return moved
	}
	return false
}
