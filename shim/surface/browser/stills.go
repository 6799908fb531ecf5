package browser

import (
	"context"
	"errors"
	"fmt"
	"math"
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
	maxZoom       = 8
)

// mapping takes a still's pixels back to the viewport's.
type mapping struct{ origin, scale rig.Point }

func (m *mapping) apply(p rig.Point) rig.Point {
	return rig.Point{X: m.origin.X + p.X*m.scale.X, Y: m.origin.Y + p.Y*m.scale.Y}
}

// remember makes image, which shows that part of the viewport, the last still.
func (a *action) remember(image rig.Image, x, y, width, height int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastStill = &mapping{
		origin: rig.Point{X: float64(x), Y: float64(y)},
		scale:  rig.Point{X: float64(width) / float64(image.Width), Y: float64(height) / float64(image.Height)},
	}
}

func (a *action) capture(ctx context.Context, clip *engine.Clip) (picture still.Encoded, err error) {
	err = reread(func() (err error) {
		picture, err = promptly(ctx, func(ctx context.Context) (still.Encoded, error) { return a.tab.Screenshot(ctx, clip) })
		return err
	})
	return picture, err
}

func (a *action) viewportStill(ctx context.Context) (*rig.Image, error) {
	size := a.display()
	picture, err := a.capture(ctx, nil)
	if err != nil {
		return nil, err
	}
	image, err := picture.Fit()
	if err != nil {
		return nil, err
	}
	a.remember(image, 0, 0, size.Width, size.Height)
	if image.Width != size.Width {
		a.note(`The still is the %d×%d viewport scaled to %d×%d; to use its pixels, pass coordinate_space "screenshot".`,
			size.Width, size.Height, image.Width, image.Height)
	}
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
		err, waited := a.read(limited, "settle", nil, &page), false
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
	if err := a.read(ctx, "layout", nil, &page); err != nil {
		return rig.Result{}, err
	}
	size := a.display()
	width := min(max(page.Width, size.Width), maxPageWidth)
	height := min(max(page.Height, size.Height), maxTiles*still.TileHeight(width), maxPagePixels/width)
	if width < page.Width || height < page.Height {
		a.note("The page is %d×%d, and only its first %d×%d is shown; scroll for the rest.", page.Width, page.Height, width, height)
	}
	encoded, err := a.capture(ctx, &engine.Clip{Width: width, Height: height, Beyond: true, Scale: 1})
	if err != nil {
		return rig.Result{}, err
	}
	picture, err := encoded.Decode()
	if err != nil {
		return rig.Result{}, err
	}
	image, err := picture.Fit()
	if err != nil {
		return rig.Result{}, err
	}
	a.remember(image, -page.X, -page.Y, width, height)
	result := rig.Result{Text: fmt.Sprintf("A still of the whole %d×%d page.", width, height), Image: &image}
	if height > still.TileHeight(width) {
		result.Images, err = picture.Tiles(maxTiles)
		result.Text += fmt.Sprintf(" It is scaled down; images holds %d readable tiles, from the top.", len(result.Images))
	}
	return result, err
}

func (a *action) zoom(ctx context.Context, args *rig.ZoomArgs) (rig.Result, error) {
	from, fromErr := a.toViewport("region", args.Region.From)
	to, toErr := a.toViewport("region", args.Region.To)
	if err := errors.Join(fromErr, toErr); err != nil {
		return rig.Result{}, err
	}
	size, x, y := a.display(), int(math.Round(from.X)), int(math.Round(from.Y))
	width, height := max(1, int(math.Round(to.X))-x), max(1, int(math.Round(to.Y))-y)
	if x < 0 || y < 0 || x+width > size.Width || y+height > size.Height {
		return rig.Result{}, rig.FieldError("region", "reaches outside the %d×%d viewport", size.Width, size.Height)
	}
	var page rig.ScrollData
	if err := a.read(ctx, "layout", nil, &page); err != nil {
		return rig.Result{}, err
	}
	scale := min(maxZoom, still.FitScale(width, height))
	picture, err := a.capture(ctx, &engine.Clip{X: page.X + x, Y: page.Y + y, Width: width, Height: height, Scale: scale})
	if err != nil {
		return rig.Result{}, err
	}
	image, err := picture.Fit()
	if err != nil {
		return rig.Result{}, err
	}
	a.remember(image, x, y, width, height)
	if scale > 1 && image.Width <= width {
		a.note("This engine cannot magnify, so the region is at its own size.")
	}
	return rig.Result{Text: fmt.Sprintf("A still of the %d×%d region at (%d, %d).", width, height, x, y), Image: &image}, nil
}
