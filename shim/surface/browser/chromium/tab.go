package chromium

import (
	"context"
	"image"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

type tab struct {
	*browser
	main *session

	// The browser's lock guards these.
	load          loadState
	requests      map[string]*request
	promptDefault string
	closing       bool
	// reseeding is set until the crash that Reseed causes.
	reseeding bool
	// dragged is the payload of a drag and drop under way.
	dragged jsontext.Value
	// pointer is where the document last saw the pointer, if it has.
	pointer *image.Point
	// frames takes the screencast's events, while there is one.
	frames chan<- jsontext.Value

	// Only Input uses these: masks of what is held, in CDP's bits.
	modifiers, buttons int
	// strayed is set once the pointer has left pressedAt.
	pressedAt image.Point
	strayed   bool
}

var (
	_ engine.Accessible = (*tab)(nil)
	_ engine.Fetcher    = (*tab)(nil)
	_ engine.Inserter   = (*tab)(nil)
)

func (t *tab) Show(ctx context.Context, viewport rig.Display) error {
	t.send(t.main.id, "Page.bringToFront", nil)
	return t.call(ctx, t.main.id, "Emulation.setDeviceMetricsOverride", object{
		"width": viewport.Width, "height": viewport.Height, "screenWidth": viewport.Width, "screenHeight": viewport.Height,
		"deviceScaleFactor": 1, "mobile": false,
	}, nil)
}

func (t *tab) Answer(ctx context.Context, accept bool, text *string) error {
	if text == nil {
		t.mu.Lock()
		text = new(t.promptDefault)
		t.mu.Unlock()
	}
	return t.call(ctx, t.main.id, "Page.handleJavaScriptDialog", object{"accept": accept, "promptText": *text}, nil)
}

func (t *tab) Screenshot(ctx context.Context, clip *engine.Clip) (still.Encoded, error) {
	params := object{"format": "jpeg", "quality": still.Quality, "optimizeForSpeed": true}
	if clip != nil {
		params["clip"] = object{"x": clip.X, "y": clip.Y, "width": clip.Width, "height": clip.Height, "scale": clip.Scale}
		params["captureBeyondViewport"] = clip.Beyond
	}
	var reply struct {
		Data still.Encoded `json:"data"`
	}
	err := t.call(ctx, t.main.id, "Page.captureScreenshot", params, &reply)
	return reply.Data, err
}
