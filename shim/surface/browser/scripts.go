package browser

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/rigs/rigs/shim/cdp"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	maxScripts = 8
	// Stills and the live view keep the rig's own size for a viewport beyond these.
	minScriptSide, maxScriptSide = 240, 3840
	// followLimit keeps a busy tab from holding a script's commands up.
	followLimit = 2 * time.Second
)

var _ surface.Scriptable = (*driver)(nil)

// Relay implements surface.Scriptable.
func (d *driver) Relay(ctx context.Context) (relay *cdp.Relay, leave func(), err error) {
	if err := d.turn.take(ctx); err != nil {
		return nil, nil, err
	}
	defer d.turn.release()
	if relay, err = promptly(ctx, d.dialScript); err != nil {
		return nil, nil, d.failure(ctx, err, nil)
	}
	return relay, func() {
		relay.Close()
		d.mu.Lock()
		delete(d.scripts, relay)
		d.mu.Unlock()
		// The browser drops a script's viewport along with its connection.
		d.followScript(context.WithoutCancel(ctx), cdp.Tab{})
	}, nil
}

// dialScript needs the turn.
func (d *driver) dialScript(ctx context.Context) (*cdp.Relay, error) {
	if len(d.connectedScripts()) >= maxScripts {
		return nil, rig.Errorf(rig.RateLimited, "the rig already has %d cdp connections", maxScripts)
	}
	a, err := d.begin(ctx, true)
	if err != nil {
		return nil, err
	}
	browser, ok := a.browser.(engine.Scriptable)
	if !ok {
		return nil, rig.Errorf(rig.Unsupported, "%s does not speak CDP", d.setup.Name)
	}
	if err := a.emptyPrivateClipboard(ctx); err != nil {
		return nil, err
	}
	// No tab may go home until the script is counted.
	if err := d.steering.take(ctx); err != nil {
		return nil, err
	}
	defer d.steering.release()
	conn, err := browser.DialScript(ctx)
	if err != nil {
		return nil, err
	}
	d.ranCode.Store(true)
	relay := cdp.NewRelay(conn, d.followScript)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.scripts[relay] = struct{}{}
	return relay, nil
}

func (d *driver) connectedScripts() []*cdp.Relay {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.scripts))
}

// goHome shows the home page, unless a script could then run code in that file.
// The caller holds steering.
func (d *driver) goHome(ctx context.Context) error {
	if len(d.connectedScripts()) > 0 {
		return nil // A new tab is blank already.
	}
	return d.tab.Navigate(ctx, engine.HomeURL)
}

// followScript makes a script's tab the current one, at the size that the script
// gave it. With no ID it is for the current tab. The script goes on if it fails.
func (d *driver) followScript(ctx context.Context, to cdp.Tab) {
	ctx, cancel := context.WithTimeout(ctx, followLimit)
	defer cancel()
	if d.steering.take(ctx) != nil {
		return
	}
	defer d.steering.release()
	if to.ID == "" {
		to.ID = d.tabID
	}
	tab, err := d.browser.Tab(ctx, to.ID)
	if d.journal.number(to.ID) == 0 {
		err = engine.ErrGone
	}
	if err != nil && to.Viewport != (rig.Display{}) {
		return
	}
	size := to.Viewport
	if min(size.Width, size.Height) < minScriptSide || max(size.Width, size.Height) > maxScriptSide {
		size = rig.Display{}
	}
	d.mu.Lock()
	d.scriptViewport = size
	d.mu.Unlock()
	d.stills.Forget()
	defer pace.Signal(d.stage.changed)
	if err != nil {
		return
	}
	d.journal.adopt([]engine.TabInfo{{ID: to.ID}})
	if to.Viewport == (rig.Display{}) {
		_ = d.show(ctx, to.ID)
		return
	}
	d.tab, d.tabID = tab, to.ID
	d.journal.markUsed(to.ID)
}

// forgetForScripts leaves nothing of private control that a script could ask
// for, and gives back their init scripts. What it cannot make sure of ends their connections.
func (d *driver) forgetForScripts(ctx context.Context, empty func() error) error {
	d.mu.Lock()
	browser, ok := d.browser.(engine.Scriptable)
	d.mu.Unlock()
	if !ok {
		return empty()
	}
	err := errors.Join(browser.ForgetConsole(ctx), empty())
	for _, relay := range d.connectedScripts() {
		if d.ranCode.Store(true); err != nil || relay.Rearm(ctx) != nil {
			relay.Close()
		}
	}
	return err
}
