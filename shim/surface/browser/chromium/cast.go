package chromium

import (
	"context"
	"image"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/surface/browser/engine"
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

func (t *tab) Cast(ctx context.Context, size image.Point, quality int, show func(jpeg []byte) error) error {
	frames := make(chan jsontext.Value, frameBacklog)
	t.change(func() { t.frames = frames })
	defer t.change(func() { t.frames = nil })
	defer t.send(t.main.id, "Page.stopScreencast", nil)
	err := t.call(ctx, t.main.id, "Page.startScreencast", object{
		"format": "jpeg", "quality": quality, "maxWidth": size.X, "maxHeight": size.Y,
		"maxFramesInFlight": framesInFlight, "sendLastFrame": true,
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
