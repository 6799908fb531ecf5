package browser

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// stepLimit is how long one tab or script may hold up work on them all.
const stepLimit = 6 * time.Second

var _ surface.Purger = (*driver)(nil)

// Purge implements surface.Purger. A service worker can carry code into any tab,
// so none is spared. All of the code ends before any page is loaded again.
func (d *driver) Purge(ctx context.Context) (found bool, err error) {
	if !d.ranCode.Load() {
		return false, nil
	}
	if err := d.turn.take(ctx); err != nil {
		return true, err
	}
	defer d.turn.release()
	defer d.reading.Store(nil)
	a, err := d.begin(ctx, false)
	if err != nil {
		return true, err
	}
	for a.journal.hasDialog() && ctx.Err() == nil {
		_ = a.dismissDialog(ctx) // A tab that stays blocked is closed.
	}
	for _, relay := range d.connectedScripts() {
		limited, cancel := context.WithTimeout(ctx, stepLimit)
		if relay.Disarm(limited) != nil {
			relay.Close() // The browser then drops them itself.
		}
		cancel()
	}
	tabs, err := a.browser.Tabs(ctx)
	if err != nil {
		return true, err
	}
	tabs = tabs[:min(len(tabs), maxTabs)]
	a.sendTabs(ctx, tabs, func(engine.TabInfo) string { return engine.BlankURL })
	if err = a.closeUnemptied(ctx); err == nil {
		err = a.browser.DropWorkers(ctx)
	}
	d.ranCode.Store(err != nil)
	// Reloading could send a form again. A page that fails or is slow shows that itself.
	tabs = slices.DeleteFunc(tabs, func(was engine.TabInfo) bool { return !originPattern.MatchString(was.URL) })
	// The person gets their pages back even if the time has run out.
	a.sendTabs(context.WithoutCancel(ctx), tabs, func(was engine.TabInfo) string { return was.URL })
	return true, err
}

// sendTabs navigates them all at once, so that a slow one costs no other its turn.
func (a *action) sendTabs(ctx context.Context, tabs []engine.TabInfo, to func(engine.TabInfo) string) {
	var loads sync.WaitGroup
	for _, info := range tabs {
		loads.Go(func() {
			_ = briefly(ctx, a.browser, info.ID, func(ctx context.Context, tab engine.Tab) error { return tab.Navigate(ctx, to(info)) })
		})
	}
	loads.Wait()
}

// closeUnemptied closes the tabs where code has resisted, and those that it has
// opened or moved to meanwhile.
func (a *action) closeUnemptied(ctx context.Context) error {
	for {
		tabs, err := a.browser.Tabs(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(tabs, func(tab engine.TabInfo) bool { return !a.isEmpty(ctx, tab) })
		if i < 0 {
			return nil
		}
		err = a.steer(ctx, func(ctx context.Context) error {
			if tabs[i].ID == a.driver.tabID {
				if err := a.openTab(ctx); err != nil {
					return err
				}
			}
			return a.dropTab(ctx, tabs[i].ID)
		})
		if err != nil {
			return err
		}
	}
}

// isEmpty asks for the origin, since a blank page that a script made has the script's.
func (a *action) isEmpty(ctx context.Context, info engine.TabInfo) bool {
	var origin string
	return info.URL == engine.BlankURL && briefly(ctx, a.browser, info.ID, func(ctx context.Context, tab engine.Tab) (err error) {
		origin, err = tab.Eval(ctx, engine.Top, "String(window.origin)")
		return err
	}) == nil && origin == "null"
}

func briefly(ctx context.Context, browser engine.Browser, id string, use func(context.Context, engine.Tab) error) error {
	ctx, cancel := context.WithTimeout(ctx, stepLimit)
	defer cancel()
	tab, err := browser.Tab(ctx, id)
	if err != nil {
		return err
	}
	return use(ctx, tab)
}
