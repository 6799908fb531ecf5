package browser

import (
	"context"
	"slices"
	"time"

	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// purgeStepLimit is how long a tab or a script may hold a purge up.
const purgeStepLimit = 6 * time.Second

var _ surface.Purger = (*driver)(nil)

// Purge implements surface.Purger. All of the code ends before any page is
// loaded again, so that none can pass itself on.
func (d *driver) Purge(ctx context.Context) (found bool, err error) {
	if !d.journal.hasCode() {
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
		if briefly(ctx, relay.Disarm) != nil {
			relay.Close() // The browser then drops them itself.
		}
	}
	emptied, err := a.emptyTabs(ctx)
	if err == nil {
		err = a.browser.DropWorkers(ctx)
	}
	if err == nil {
		d.journal.forgetCode()
	}
	for _, was := range emptied {
		// Reloading could send a form again. A page that fails or is slow shows that itself.
		if originPattern.MatchString(was.URL) {
			_ = a.sendTab(ctx, was.ID, was.URL)
		}
	}
	return true, err
}

// emptyTabs leaves every tab that may hold code blank or closed, and gives what
// they showed.
func (a *action) emptyTabs(ctx context.Context) (emptied []engine.TabInfo, err error) {
	tabs, err := a.browser.Tabs(ctx)
	blank := map[string]bool{}
	for _, tab := range tabs {
		if a.journal.mayHoldCode(tab.ID) {
			emptied, blank[tab.ID] = append(emptied, tab), a.sendTab(ctx, tab.ID, engine.BlankURL) == nil
		}
	}
	// The code may have resisted, or opened further tabs meanwhile.
	for err == nil {
		tabs, err = a.browser.Tabs(ctx)
		i := slices.IndexFunc(tabs, func(tab engine.TabInfo) bool {
			if wentBlank, tried := blank[tab.ID]; tried {
				return !wentBlank || tab.URL != engine.BlankURL
			}
			return !a.journal.isOwn(tab.ID)
		})
		if i < 0 {
			break
		}
		err = a.steer(ctx, func(ctx context.Context) error { return a.retire(ctx, tabs[i].ID) })
	}
	return emptied, err
}

func (a *action) sendTab(ctx context.Context, id, address string) error {
	return briefly(ctx, func(ctx context.Context) error {
		tab, err := a.browser.Tab(ctx, id)
		if err != nil {
			return err
		}
		return tab.Navigate(ctx, address)
	})
}

func briefly(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, purgeStepLimit)
	defer cancel()
	return call(ctx)
}
