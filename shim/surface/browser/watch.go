package browser

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/view"
)

const (
	// pageInterval is how often a watched browser is asked for its tabs.
	pageInterval = 250 * time.Millisecond
	// maxTabAddressBytes keeps a hundred tabs within one message.
	maxTabAddressBytes = 500
)

var _ surface.Screen = (*driver)(nil)

// stage is how actions and the one Watch know of each other.
type stage struct {
	audience atomic.Pointer[surface.Audience]
	// running counts the agent's actions under way.
	running atomic.Int32
	// changed is signalled when the current tab or the viewport does, and acted
	// after each action.
	changed, acted chan struct{}
}

func newStage() *stage { return &stage{changed: make(chan struct{}, 1), acted: make(chan struct{}, 1)} }

// enter notes an action, until leave is called.
func (s *stage) enter(call surface.Call) (leave func()) {
	weight := int32(1)
	if call.Live {
		weight = 0
	}
	s.running.Add(weight)
	return func() {
		s.running.Add(-weight)
		pace.Signal(s.acted)
	}
}

// mark shows viewers where an agent is acting.
func (a *action) mark(at point) {
	if audience := a.stage.audience.Load(); audience != nil && !a.live {
		(*audience).Mark(view.Mark{Action: a.verb, X: at.X, Y: at.Y})
	}
}

// scene is one tab at one size, as it is watched.
type scene struct {
	*action
	size     rig.Display
	quality  view.Quality
	audience surface.Audience
}

// Watch implements surface.Screen. It follows the current tab.
func (d *driver) Watch(ctx context.Context, quality view.Quality, audience surface.Audience) error {
	d.stage.audience.Store(&audience)
	defer d.stage.audience.Store(nil)
	for ctx.Err() == nil {
		select {
		case <-d.stage.changed:
		default:
		}
		a, err := d.beginWatching(ctx)
		if err == nil {
			err = (&scene{action: a, size: d.display(), quality: quality, audience: audience}).play(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// beginWatching mends the browser if it needs that, between actions, and leaves
// it to the next action to find that its page has gone.
func (d *driver) beginWatching(ctx context.Context) (*action, error) {
	a := &action{driver: d}
	if err := a.steer(ctx, func(context.Context) error { return nil }); err != nil || !a.broken() {
		return a, err
	}
	if err := d.turn.take(ctx); err != nil {
		return nil, err
	}
	defer d.turn.release()
	return a, a.steer(ctx, func(ctx context.Context) (err error) {
		// A viewer that leaves must not leave the browser half started.
		d.movedUnseen, err = d.mend(context.WithoutCancel(ctx))
		return err
	})
}

func (a *action) broken() bool {
	select {
	case <-a.browser.Done():
		return true
	default:
		return a.journal.fault(a.tabID) != nil
	}
}

// play shows the scene until another is due, which is no error.
func (s *scene) play(ctx context.Context) error {
	var filming sync.WaitGroup
	defer filming.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failed := make(chan error, 1)
	filming.Go(func() { failed <- s.film(ctx) })
	ticker := time.NewTicker(pageInterval)
	defer ticker.Stop()
	for !s.broken() {
		s.describe(ctx)
		select {
		case <-ticker.C:
		case <-s.stage.changed:
			return nil
		case <-ctx.Done():
			return nil
		case err := <-failed:
			if s.broken() || errors.Is(err, engine.ErrDisconnected) {
				return nil
			}
			return err
		}
	}
	return nil
}

// describe tells the audience of the tabs and any dialog, unless the browser is
// too busy to say.
func (s *scene) describe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	infos, err := s.browser.Tabs(ctx)
	if err != nil {
		return
	}
	page := view.Page{Dialog: s.journal.shownDialog(s.secrets.scrub)}
	for _, info := range infos[:min(len(infos), maxTabs)] {
		address, title := s.address(info.URL), clip(s.secrets.scrub(clip(info.Title, 2*maxTitleBytes)), maxTitleBytes)
		tab := view.Tab{ID: s.journal.number(info.ID), URL: clip(address, maxTabAddressBytes), Title: title, Active: info.ID == s.tabID}
		if tab.Active {
			page.URL, page.Title = address, title
		}
		if tab.ID != 0 {
			page.Tabs = append(page.Tabs, tab)
		}
	}
	slices.SortFunc(page.Tabs, func(x, y view.Tab) int { return cmp.Compare(x.ID, y.ID) })
	s.audience.Page(page)
}

// shownDialog gives the dialog that the verb dialog would answer, or nil.
func (j *journal) shownDialog(scrub func(string, ...string) string) *view.Dialog {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.dialogs) == 0 {
		return nil
	}
	return &view.Dialog{Kind: j.dialogs[0].Kind, Message: scrub(j.dialogs[0].Message)}
}
