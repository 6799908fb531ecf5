package browser

import (
	"context"
	"errors"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// drainLimit is how long a takeover waits for the page to handle input already sent.
const drainLimit = 5 * time.Second

var (
	_ surface.Releaser  = (*driver)(nil)
	_ surface.Forgetter = (*driver)(nil)
)

// deliver sends events whole even if a takeover comes meanwhile, so that none
// lands after it and no key stays down.
func (a *action) deliver(ctx context.Context, events []engine.Input) error {
	for _, event := range events {
		if event.Kind == engine.MouseDown && event.Button == engine.Left {
			a.pressedIn = a.tabID
		}
	}
	sending, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() {
		if rig.HasCode(context.Cause(ctx), rig.ControlHeld) {
			select {
			case <-sending.Done():
			case <-time.After(drainLimit):
			}
		}
		stop(context.Cause(ctx))
	})()
	err := promptlyDo(sending, func(ctx context.Context) error { return a.tab.Input(ctx, events) })
	for _, event := range events {
		if event.Kind == engine.MouseUp && event.Button == engine.Left {
			a.pressedIn = ""
		}
	}
	return err
}

// betweenActions runs work on the current tab, until a dialog stands in its way.
func (d *driver) betweenActions(ctx context.Context, work func(context.Context, *action) error) error {
	if err := d.turn.take(ctx); err != nil {
		return err
	}
	defer d.turn.release()
	a := &action{driver: d}
	if err := a.steer(ctx, func(context.Context) error { return nil }); err != nil {
		return err
	}
	watched, stop := d.journal.watch(ctx, a.tabID)
	defer stop()
	return work(watched, a)
}

// ReleaseInput implements surface.Releaser. Only left_mouse_down outlasts its action.
func (d *driver) ReleaseInput(ctx context.Context) error {
	return d.betweenActions(ctx, func(ctx context.Context, a *action) error {
		if a.pressedIn != a.tabID {
			return nil
		}
		return a.send(ctx, a.pointer.event(engine.MouseUp))
	})
}

// Forget implements surface.Forgetter.
func (d *driver) Forget(ctx context.Context) error {
	defer d.journal.erase()
	return d.betweenActions(ctx, func(ctx context.Context, a *action) error {
		_, err := a.writeClipboard(ctx, "")
		if refusal, ok := errors.AsType[*problem](err); ok && refusal.code == "insecure" {
			return nil // Such a page gives no way to the clipboard.
		}
		return err
	})
}

// erase drops all that pages have said and fetched.
func (j *journal) erase() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, record := range j.tabs {
		record.console, record.requests = nil, nil
	}
	j.pending, j.dropped = nil, 0
}
