package browser

import (
	"context"
	"errors"
	"image"
	"time"

	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/view"
)

const (
	// pollInterval keeps polling to 6 stills a second.
	pollInterval = 170 * time.Millisecond
	// After restfulStills in a row that are alike, polling slows to restInterval
	// until the next action.
	restfulStills = 12
	restInterval  = 500 * time.Millisecond
	// giveWayLimit is how long a poll waits for an agent's action to end.
	giveWayLimit = 500 * time.Millisecond
	// openingLimit is how long a screencast waits for its opening still.
	openingLimit = time.Second
	// maxStillBytes is more base64 than any honest viewport needs.
	maxStillBytes = 48 << 20
)

// film shows the tab's pictures until ctx ends.
func (s *scene) film(ctx context.Context) error {
	caster, ok := s.tab.(engine.Caster)
	if !ok {
		return s.poll(ctx)
	}
	// A screencast opens with the last paint, which may be older than the last input
	// and so from a private takeover. A still waits for the page to paint anew.
	opening, cancel := context.WithTimeout(ctx, openingLimit)
	defer cancel()
	if picture := s.snap(opening); picture != "" {
		if err := s.showStill(picture); err != nil {
			return err
		}
	}
	return caster.Cast(ctx, s.screenSize(), s.quality, func(jpeg []byte) error {
		return s.audience.Frame(view.Whole(s.screenSize(), jpeg))
	})
}

func (s *scene) screenSize() image.Point { return image.Pt(s.size.Width, s.size.Height) }

// snap gives a still, or nothing while the page shows a dialog, navigates or hangs.
func (s *scene) snap(ctx context.Context) still.Encoded {
	ctx, stop := s.journal.watch(ctx, s.tabID)
	defer stop()
	picture, err := promptly(ctx, func(ctx context.Context) (still.Encoded, error) { return s.tab.Screenshot(ctx, nil) })
	if err != nil {
		return ""
	}
	return picture
}

func (s *scene) showStill(picture still.Encoded) error {
	if len(picture) > maxStillBytes {
		return errors.New("the browser's still is too large")
	}
	// One of another size was taken during a resize, and the next scene follows.
	if size, err := picture.Size(); err != nil || size != s.screenSize() {
		return err
	}
	jpeg, err := picture.JPEG(s.quality.Fit(s.screenSize()), s.quality.JPEG)
	if err != nil {
		return err
	}
	return s.audience.Frame(view.Whole(s.screenSize(), jpeg))
}

// poll leaves the browser at least half of its time, and gives way to the agent.
func (s *scene) poll(ctx context.Context) error {
	var last still.Encoded
	for alike := 0; ctx.Err() == nil; {
		started := time.Now()
		picture := s.snap(ctx)
		next := started.Add(max(pollInterval, 2*time.Since(started)))
		if alike++; picture != last && picture != "" {
			if err := s.showStill(picture); err != nil {
				return err
			}
			last, alike = picture, 0
		}
		sleep(ctx, time.Until(next), nil)
		if alike >= restfulStills && sleep(ctx, restInterval-pollInterval, s.stage.acted) {
			alike = 0
		}
		for limit := time.Now().Add(giveWayLimit); s.stage.running.Load() > 0 && sleep(ctx, time.Until(limit), s.stage.acted); {
			alike = 0
		}
	}
	return nil
}

// sleep reports whether it was woken before its time.
func sleep(ctx context.Context, delay time.Duration, wake <-chan struct{}) bool {
	select {
	case <-wake:
		return delay > 0
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return false
}
