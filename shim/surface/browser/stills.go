package browser

import (
	"context"
	"errors"
	"fmt"
	"image"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	// settleLimit bounds the wait for a page that keeps loading or fetching.
	settleLimit = 3 * time.Second
	// A full-page still covers at most this much of the page.
	maxTiles      = 16
	maxPageWidth  = 3840
	maxPagePixels = 32 << 20
)

func (a *action) capture(ctx context.Context, clip *engine.Clip) (picture still.Encoded, err error) {
	if a.behind {
		return picture, rig.FieldError("tab", "names a tab that is not showing; switch to it for a still")
	}
	err = reread(func() (err error) {
		picture, err = promptly(ctx, func(ctx context.Context) (still.Encoded, error) { return a.tab.Screenshot(ctx, clip) })
		return err
	})
	return picture, err
}

func (a *action) fit(picture still.Encoded) (rig.Image, error) {
	a.decoding.Lock()
	defer a.decoding.Unlock()
	return picture.Fit()
}

func (a *action) viewportStill(ctx context.Context) (*rig.Image, error) {
	size := a.display()
	picture, err := a.capture(ctx, nil)
	if err != nil {
		return nil, err
	}
	image, err := a.fit(picture)
	if err != nil {
		return nil, err
	}
	a.notes = append(a.notes, a.stills.RememberWhole(a.screen, image, size)...)
	return &image, nil
}

// addStill gives a result its picture. The verb has run, so a failure is a note.
func (a *action) addStill(ctx context.Context, result *rig.Result) {
	watched, stop := a.journal.watch(ctx, a.tabID)
	defer stop()
	err := a.settle(watched)
	if err == nil {
		result.Image, err = a.viewportStill(watched)
	}
	if errors.Is(err, errDialog) {
		a.note("There is no still while a dialog is open.")
	} else if err != nil {
		a.note("There is no still: %v", a.failure(ctx, a.recover(ctx, err), nil))
	}
}

// settle waits, within a limit, for what the action has set going.
func (a *action) settle(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	for limited.Err() == nil {
		var page struct {
			Settled bool `json:"settled"`
		}
		err, waited := a.read(limited, "settle", &page), false
		if fetcher, ok := a.tab.(engine.Fetcher); ok && err == nil {
			waited, err = fetcher.AwaitFetches(limited, a.started)
		}
		if limited.Err() == nil && (err != nil || page.Settled && !waited) {
			return err
		}
	}
	if ctx.Err() == nil {
		a.note("The page was still loading after %v.", settleLimit)
	}
	return context.Cause(ctx)
}

func (a *action) screenshot(ctx context.Context, args *rig.BrowserScreenshotArgs) (rig.Result, error) {
	if a.screen.Screenshot {
		if err := a.settle(ctx); err != nil {
			return rig.Result{}, err
		}
	}
	if args.FullPage {
		return a.fullPage(ctx)
	}
	image, err := a.viewportStill(ctx)
	size := a.display()
	return rig.Result{Text: fmt.Sprintf("A still of the %d×%d viewport.", size.Width, size.Height), Image: image}, err
}

func (a *action) fullPage(ctx context.Context) (rig.Result, error) {
	var page rig.ScrollData
	if err := a.read(ctx, "layout", &page); err != nil {
		return rig.Result{}, err
	}
	size := a.display()
	width := min(max(page.Width, size.Width), maxPageWidth)
	height := min(max(page.Height, size.Height), maxTiles*still.TileHeight(width), maxPagePixels/width)
	if width < page.Width || height < page.Height {
		a.note("The page is %d×%d, and only its first %d×%d is shown; scroll for the rest.", page.Width, page.Height, width, height)
	}
	limits := a.setup.Limits
	stitch := limits.MaxPaintSide > 0 && (max(page.Width, page.Height) > limits.MaxPaintSide || page.Width*page.Height > limits.MaxPaintPixels)
	if stitch {
		a.note("This engine cannot paint so large a page at once. The still was stitched by scrolling, so fixed elements repeat.")
	}
	encoded, err := a.capture(ctx, &engine.Clip{Width: width, Height: height, Beyond: true, Stitch: stitch, Scale: 1})
	if err != nil {
		return rig.Result{}, err
	}
	a.decoding.Lock()
	defer a.decoding.Unlock()
	picture, err := encoded.Decode()
	if err != nil {
		return rig.Result{}, err
	}
	area := image.Rect(0, 0, width, height).Sub(image.Pt(page.X, page.Y))
	image, err := picture.Fit()
	if err != nil {
		return rig.Result{}, err
	}
	a.stills.Remember(image, area)
	result := rig.Result{Text: fmt.Sprintf("A still of the whole %d×%d page.", width, height), Image: &image}
	if height > still.TileHeight(width) {
		result.Images, err = picture.Tiles(maxTiles)
		result.Text += fmt.Sprintf(" It is scaled down; images holds %d readable tiles, from the top.", len(result.Images))
	}
	return result, err
}

func (a *action) zoom(ctx context.Context, args *rig.ZoomArgs) (rig.Result, error) {
	area, err := a.stills.ZoomArea(args, a.display())
	if err != nil {
		return rig.Result{}, err
	}
	var page rig.ScrollData
	if err := a.read(ctx, "layout", &page); err != nil {
		return rig.Result{}, err
	}
	scale := still.ZoomScale(area)
	picture, err := a.capture(ctx, &engine.Clip{X: page.X + area.Min.X, Y: page.Y + area.Min.Y, Width: area.Dx(), Height: area.Dy(), Scale: scale})
	if err != nil {
		return rig.Result{}, err
	}
	image, err := a.fit(picture)
	if err != nil {
		return rig.Result{}, err
	}
	a.stills.Remember(image, area)
	if scale > 1 && image.Width <= area.Dx() {
		a.note("This engine cannot magnify, so the region is at its own size.")
	}
	return rig.Result{Text: still.ZoomSummary(area), Image: &image}, nil
}
