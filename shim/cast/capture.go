package cast

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"time"

	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/view"
)

// retryDelay is the wait before watching a screen again after a failure.
const retryDelay = 250 * time.Millisecond

// capture watches the screen at one quality, and is its surface.Audience. What
// it is shown once its context has ended is dropped.
type capture struct {
	cast    *Cast
	quality view.Quality
	ctx     context.Context
	stop    context.CancelFunc
	done    chan struct{}
}

// adjustLocked captures what watchers want, and no more.
func (c *Cast) adjustLocked() {
	c.adjustScreenLocked()
	c.adjustSoundLocked()
}

// adjustScreenLocked keeps one capture running, at the best quality wanted, or none.
func (c *Cast) adjustScreenLocked() {
	var wanted view.Quality
	for w := range c.watchers {
		if c.update.Status.Phase == rig.Ready && (!w.bystander || c.update.PrivateTo == "") {
			wanted = wanted.Best(w.quality)
		}
	}
	previous := c.capture
	running := previous != nil && previous.ctx.Err() == nil
	switch {
	case c.screen == nil || running && previous.quality == wanted:
	case wanted != view.Quality{}:
		if running {
			previous.stop()
		}
		ctx, stop := context.WithCancel(context.Background())
		c.capture = &capture{cast: c, quality: wanted, ctx: ctx, stop: stop, done: make(chan struct{})}
		go c.capture.run(c.screen, previous, c.update.Status.ID)
	case running:
		c.endSceneLocked()
	}
}

// endSceneLocked stops capturing, and has everyone forget what was captured.
func (c *Cast) endSceneLocked() {
	if c.capture != nil {
		c.capture.stop()
	}
	c.canvas.Clear()
	c.update.Scene++
	c.update.Page, c.update.Mark, c.update.Cursor = nil, nil, nil
	c.announceLocked()
}

func (p *capture) run(screen surface.Screen, previous *capture, rigID string) {
	defer close(p.done)
	if previous != nil {
		<-previous.done
	}
	for logged := false; p.ctx.Err() == nil; {
		err := screen.Watch(p.ctx, p.quality, p)
		if p.ctx.Err() != nil || errors.Is(err, view.ErrOutgrown) {
			continue
		}
		if err != nil && !logged {
			logged = true
			slog.Warn("capture screen", "rig", rigID, "error", err)
		}
		_ = pace.Sleep(p.ctx, retryDelay) // The loop sees the context end.
	}
}

// apply changes the cast, unless the capture was stopped.
func (p *capture) apply(change func(*Cast)) {
	p.cast.mu.Lock()
	defer p.cast.mu.Unlock()
	if p.ctx.Err() == nil {
		change(p.cast)
	}
}

func (p *capture) Frame(frame view.Frame) (err error) {
	if err = frame.Check(); err != nil {
		return err
	}
	message := frame.Encode()
	p.apply(func(c *Cast) {
		err = c.canvas.Paint(message)
		c.wakeLocked()
	})
	return err
}

func (p *capture) Page(page view.Page) {
	p.apply(func(c *Cast) {
		if !reflect.DeepEqual(c.update.Page, &page) {
			c.update.Page = &page
			c.announceLocked()
		}
	})
}

func (p *capture) Cursor(cursor view.Cursor) {
	p.apply(func(c *Cast) {
		c.update.Cursor = &cursor
		c.announceLocked()
	})
}

func (p *capture) Copied() {
	p.apply(func(c *Cast) {
		c.copies++
		c.announceLocked()
	})
}

func (p *capture) Mark(mark view.Mark) {
	p.apply(func(c *Cast) {
		c.update.Mark = &mark
		c.announceLocked()
	})
}
