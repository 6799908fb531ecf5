package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// show makes a tab the current one. The caller holds steering.
func (d *driver) show(ctx context.Context, id string) error {
	tab, err := d.browser.Tab(ctx, id)
	if err != nil {
		return err
	}
	// It is current even if it does not answer, so that it is the one replaced.
	d.tab, d.tabID = tab, id
	d.journal.markUsed(id)
	defer pace.Signal(d.stage.changed)
	return tab.Show(ctx, d.display())
}

// openTab makes a new tab the current one. The caller holds steering.
func (d *driver) openTab(ctx context.Context) error {
	id, err := d.browser.NewTab(ctx)
	if err != nil {
		return err
	}
	d.journal.adopt([]engine.TabInfo{{ID: id}})
	if d.journal.number(id) == 0 {
		return errors.Join(rig.Errorf(rig.ActionFailed, "%d tabs are open; close one first", maxTabs), d.browser.CloseTab(ctx, id))
	}
	return d.show(ctx, id)
}

func (d *driver) dropTab(ctx context.Context, id string) error {
	d.journal.forget(id)
	if err := d.browser.CloseTab(ctx, id); !errors.Is(err, engine.ErrGone) {
		return err
	}
	return nil
}

func (a *action) listTabs(ctx context.Context) (rig.Result, error) {
	infos, err := promptly(ctx, a.browser.Tabs)
	if err != nil {
		return rig.Result{}, err
	}
	infos = infos[:min(len(infos), maxTabs)]
	a.journal.adopt(infos)
	slices.SortFunc(infos, func(x, y engine.TabInfo) int { return cmp.Compare(a.journal.number(x.ID), a.journal.number(y.ID)) })
	var data rig.TabsData
	var lines []string
	for _, info := range infos {
		tab := rig.Tab{ID: a.journal.number(info.ID), URL: a.address(info.URL), Current: info.ID == a.tabID}
		mark := ""
		if tab.Current {
			mark = " (current)"
		}
		data.Tabs = append(data.Tabs, tab)
		lines = append(lines, fmt.Sprintf("%d%s: %s %q", tab.ID, mark, tab.URL, clip(a.scrubAddress(info.Title), maxTitleBytes)))
	}
	return rig.Result{Text: rig.Fence(strings.Join(lines, "\n")), Data: data}, nil
}

func (a *action) findTab(number int) (string, error) {
	if number == 0 {
		return a.tabID, nil
	}
	if id := a.journal.numbered(number); id != "" {
		return id, nil
	}
	return "", rig.Errorf(rig.ActionFailed, "there is no tab %d; tabs lists those that are open", number)
}

func (a *action) switchTab(ctx context.Context, args *rig.TabArgs) (rig.Result, error) {
	id, err := a.findTab(args.ID)
	if err != nil {
		return rig.Result{}, err
	}
	err = promptlyDo(ctx, func(ctx context.Context) error {
		return a.steer(ctx, func(ctx context.Context) error {
			if args.URL != "" || args.New {
				return a.openTab(ctx)
			}
			return a.show(ctx, id)
		})
	})
	if err != nil {
		return rig.Result{}, err
	}
	ctx, stop := a.journal.watch(ctx, a.tabID)
	defer stop()
	if args.URL != "" {
		return a.navigate(ctx, args.URL)
	}
	if args.New {
		return a.describePage(ctx, "Opened an empty tab.")
	}
	// A tab that a page has just opened may still be loading.
	if _, err := a.awaitEffects(ctx, engine.Top); err != nil {
		return rig.Result{}, err
	}
	return a.describePage(ctx, fmt.Sprintf("Switched to tab %d.", args.ID))
}

func (a *action) closeTab(ctx context.Context, number int) (rig.Result, error) {
	id, err := a.findTab(number)
	if err != nil || a.moved && number == 0 {
		return rig.Result{}, cmp.Or(err, errTabClosed)
	}
	number = a.journal.number(id)
	err = promptlyDo(ctx, func(ctx context.Context) error {
		return a.steer(ctx, func(ctx context.Context) error { return a.retire(ctx, id) })
	})
	current := a.journal.number(a.tabID)
	return rig.Result{Text: fmt.Sprintf("Closed tab %d. Tab %d is the current one.", number, current), Data: rig.PageData{Tab: current}}, err
}

// retire closes a tab, and leaves another current. The caller holds steering.
func (d *driver) retire(ctx context.Context, id string) error {
	if id != d.tabID {
		return d.dropTab(ctx, id)
	}
	if next := d.journal.lastUsed(id); next != "" {
		return errors.Join(d.dropTab(ctx, id), d.show(ctx, next))
	}
	if err := d.openTab(ctx); err != nil {
		return err
	}
	return errors.Join(d.dropTab(ctx, id), d.goHome(ctx))
}

func (a *action) setViewport(ctx context.Context, size rig.Display) (rig.Result, error) {
	if err := promptlyDo(ctx, func(ctx context.Context) error { return a.tab.Show(ctx, size) }); err != nil {
		return rig.Result{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.viewport, a.scriptViewport = size, rig.Display{}
	a.stills.Forget()
	pace.Signal(a.stage.changed)
	return rig.Result{Text: fmt.Sprintf("The viewport is %d×%d.", size.Width, size.Height), Display: &size}, nil
}
