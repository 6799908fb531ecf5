package browser

import (
	"context"
	"sync"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// stir keeps a fork's pages from drawing the random numbers that its siblings' do.
func (d *driver) stir(ctx context.Context) error {
	if stirrer, ok := d.browser.(engine.Stirrer); ok {
		if err := stirrer.Stir(ctx); err != nil {
			return err
		}
	}
	tabs, err := d.browser.Tabs(ctx)
	var pages sync.WaitGroup
	for _, info := range tabs[:min(len(tabs), maxTabs)] {
		pages.Go(func() {
			// A busy page runs it once it is free.
			_ = briefly(ctx, d.browser, info.ID, func(ctx context.Context, tab engine.Tab) error {
				_, err := tab.Evaluate(ctx, engine.StirScript(), "(String)")
				return err
			})
		})
	}
	pages.Wait()
	return err
}
