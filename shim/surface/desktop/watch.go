package desktop

import (
	"context"
	"image"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/raster"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/view"
)

// frameInterval caps the rate of frames at 60 a second.
const frameInterval = time.Second / 60

// Watch implements surface.Screen.
func (d *driver) Watch(ctx context.Context, quality view.Quality, audience surface.Audience) error {
	d.audience.Store(&audience)
	defer d.audience.Store(nil)
	w := &watch{mirror: d.mirror, quality: quality, audience: audience}
	for {
		err := w.showChanges(ctx)
		if err == nil {
			err = w.awaitChange(ctx)
		}
		if guest.IsNoDisplay(err) {
			err = d.revive(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// watch is what an audience has been shown.
type watch struct {
	mirror   *mirror
	quality  view.Quality
	audience surface.Audience
	shown    image.RGBA
	seen     guest.Seen
	// next is when the next frame may be taken.
	next time.Time
}

func (w *watch) showChanges(ctx context.Context) error {
	if err := pace.Sleep(ctx, time.Until(w.next)); err != nil {
		return err
	}
	var frame view.Frame
	m, began := w.mirror, time.Now()
	err := m.look(ctx, func() (err error) {
		changes, encoding := m.changes, time.Now()
		w.seen.Shot, m.changes = m.serial, nil
		frame, err = encodeFrame(&w.shown, m.pixels, changes, w.quality)
		// Drawing that changed nothing must not delay that which does, and encoding
		// may take only half the time.
		if w.next = began.Add(frameInterval / 8); len(frame.Patches) > 0 {
			w.next = began.Add(max(frameInterval, w.quality.Interval, 2*time.Since(encoding)))
		}
		return err
	})
	if err != nil || len(frame.Patches) == 0 {
		return err
	}
	return w.audience.Frame(frame)
}

func (w *watch) awaitChange(ctx context.Context) error {
	change, err := w.mirror.guest.AwaitChange(ctx, w.seen)
	if change == nil {
		return err
	}
	// The first answer counts what was copied before this watch.
	if w.seen.Cursor != 0 && change.Copies > w.seen.Copies {
		w.audience.Copied()
	}
	cursor := change.Cursor
	w.seen.Cursor, w.seen.Copies = cursor.Serial, change.Copies
	file, err := encodePNG(&image.RGBA{Pix: cursor.Pixels, Stride: cursor.Size.X * raster.PixelBytes, Rect: image.Rectangle{Max: cursor.Size}})
	if err == nil {
		w.audience.Cursor(view.Cursor{PNG: file, HotX: cursor.Hot.X, HotY: cursor.Hot.Y})
	}
	return err
}
