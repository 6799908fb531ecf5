package chromium

import (
	"context"
	"image"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/view"
)

const (
	// framesInFlight lets one frame be encoded while another travels.
	framesInFlight = 2
	// frameInterval holds a page that repaints without pause to about 60 a second.
	frameInterval = 15 * time.Millisecond
	// frameBacklog has room for a Chromium that ignores framesInFlight.
	frameBacklog = 8
)

var _ engine.Caster = (*tab)(nil)

// onFrame leaves the decoding to Cast, so that answers do not wait behind it.
func (t *tab) onFrame(params jsontext.Value) {
	select {
	case t.frames <- params:
	default:
	}
}

func (t *tab) Cast(ctx context.Context, viewport image.Point, quality view.Quality, show func(jpeg []byte) error) error {
	frames := make(chan jsontext.Value, frameBacklog)
	t.change(func() { t.frames = frames })
	defer t.change(func() { t.frames = nil })
	defer t.send(t.main.id, "Page.stopScreencast", nil)
	size, inFlight := quality.Fit(viewport), framesInFlight
	if quality.Interval > 0 {
		// Chromium encodes nothing until the frame is acknowledged, and then the newest.
		inFlight = 1
		show = resting(ctx, show, quality.Interval)
	}
	err := t.call(ctx, t.main.id, "Page.startScreencast", object{
		"format": "jpeg", "quality": quality.JPEG, "maxWidth": size.X, "maxHeight": size.Y,
		"maxFramesInFlight": inFlight, "sendLastFrame": true,
	}, nil)
	for err == nil {
		select {
		case params := <-frames:
			// Showing a frame that a newer one waits behind would put that off.
			if len(frames) > 0 {
				err = t.pass(params, func([]byte) error { return nil })
				continue
			}
			next := time.Now().Add(frameInterval)
			err = t.pass(params, show)
			time.Sleep(time.Until(next))
		case <-t.Done():
			return engine.ErrDisconnected
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return err
}

// resting gives a show that returns only after an interval.
func resting(ctx context.Context, show func(jpeg []byte) error, interval time.Duration) func([]byte) error {
	return func(jpeg []byte) error {
		if err := show(jpeg); err != nil {
			return err
		}
		return pace.Sleep(ctx, interval)
	}
}

func (t *tab) pass(params jsontext.Value, show func(jpeg []byte) error) error {
	var frame struct {
		Data    []byte `json:"data"`
		Session int    `json:"sessionId"`
	}
	if err := engine.Unmarshal(params, &frame); err != nil {
		return err
	}
	defer t.send(t.main.id, "Page.screencastFrameAck", object{"sessionId": frame.Session})
	return show(frame.Data)
}
