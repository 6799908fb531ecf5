package mobile

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/view"
)

const (
	captureTimeout = 30 * time.Second
	// lookBytes lets two actions at a time have the screen's pixels or its tree.
	lookBytes = bulk.Capacity / 2
	// A screen has settled when it is the same settleGap apart, or after settleLimit.
	settleGap   = 100 * time.Millisecond
	settleLimit = 2 * time.Second
	// The live view looks every fastPoll while the screen changes, and slows to
	// slowPoll while it does not.
	fastPoll = time.Second / 15
	slowPoll = time.Second / 2
)

var errSlowCapture = rig.Errorf(rig.ActionFailed, "the device did not show its screen within %v", captureTimeout)

func (d *Driver) capture(ctx context.Context) (Shot, error) {
	if err := bulk.Await(ctx, lookBytes); err != nil {
		return Shot{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, captureTimeout, errSlowCapture)
	defer cancel()
	shot, err := d.handset.Capture(ctx)
	if err != nil {
		return Shot{}, fmt.Errorf("capture the screen: %w", err)
	}
	if last := d.display.Swap(new(shot.Display)); last != nil && *last != shot.Display {
		d.stills.Forget()
	}
	return shot, nil
}

func (s Shot) same(other Shot) bool {
	return s.Display == other.Display && bytes.Equal(s.Pixels.Pix, other.Pixels.Pix)
}

// stir comes after anything that may have changed the screen.
func (d *Driver) stir() {
	d.inputs.Add(1)
	pace.Signal(d.stirred)
}

// settle gives the screen, once any input has had its effect.
func (d *Driver) settle(ctx context.Context) (Shot, error) {
	inputs, giveUp := d.inputs.Load(), time.Now().Add(settleLimit)
	for last := (Shot{}); ; {
		began := time.Now()
		shot, err := d.capture(ctx)
		if err != nil {
			return shot, err
		}
		if d.settled.Load() == inputs || shot.same(last) || began.After(giveUp) {
			d.settled.Store(inputs)
			return shot, nil
		}
		if err := pace.Sleep(ctx, settleGap-time.Since(began)); err != nil {
			return shot, err
		}
		last = shot
	}
}

func (d *Driver) screenshot(ctx context.Context, args rig.ScreenArgs) (rig.Result, error) {
	shot, err := d.settle(ctx)
	if err != nil {
		return rig.Result{}, err
	}
	size, picture := shot.Display, still.Of(shot.Pixels)
	scale := min(1, still.FitScale(size.Width, size.Height))
	image, err := picture.Scale(scale * float64(size.Width) / float64(picture.Bounds().Dx())).Fit()
	if err != nil {
		return rig.Result{}, err
	}
	return rig.Result{
		Text:  fmt.Sprintf("A still of the %d×%d screen.", size.Width, size.Height),
		Image: &image, Notes: d.stills.RememberWhole(args, image, size),
	}, nil
}

// Watch implements surface.Screen. It polls, and shows only what has changed.
func (d *Driver) Watch(ctx context.Context, quality view.Quality, audience surface.Audience) error {
	d.audience.Store(&audience)
	defer d.audience.Store(nil)
	var shown Shot
	for gap := fastPoll; ; {
		due := time.Now()
		shot, err := d.capture(ctx)
		if err != nil {
			return err
		}
		if gap = min(gap*5/4, slowPoll); !shot.same(shown) {
			file, err := still.Of(shot.Pixels).JPEG(quality.Fit(shot.Pixels.Rect.Size()), quality.JPEG)
			if err == nil {
				err = audience.Frame(view.Whole(bounds(shot.Display).Max, file))
			}
			if err != nil {
				return err
			}
			shown, gap = shot, fastPoll
		}
		select {
		case <-time.After(time.Until(due.Add(gap))):
		case <-d.stirred:
			gap = fastPoll
		case <-ctx.Done():
			return nil
		}
	}
}
