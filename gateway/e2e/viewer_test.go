package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/view"
)

// viewer keeps the newest of all that a live view has shown.
type viewer struct {
	*client.Viewer
	feed stack.Output

	mu   sync.Mutex
	last seen
}

type seen struct {
	frames []view.Frame
	count  int
	state  schema.StreamState
	page   view.Page
	mark   view.Mark
	errors []schema.StreamError
	ended  error
}

// keptFrames are enough to look back over a takeover.
const keptFrames = 200

func watch(t *testing.T, api *client.Client, id string, lane schema.Lane) *viewer {
	t.Helper()
	v := &viewer{Viewer: expect.OK(api.Watch(t.Context(), id, schema.LinkRequest{Lane: lane})).In(t)}
	go func() {
		for v.take(v.Next()) {
			continue
		}
	}()
	return v
}

func (v *viewer) take(sight client.Sight, err error) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch s := &v.last; {
	case err != nil:
		s.ended = err
	case sight.Frame != nil:
		s.frames, s.count = append(s.frames[max(0, len(s.frames)-keptFrames):], *sight.Frame), s.count+1
	case sight.State != nil:
		s.state = *sight.State
	case sight.Page != nil:
		s.page = sight.Page.Page
	case sight.Acted != nil:
		s.mark = sight.Acted.Mark
	case sight.Error != nil:
		s.errors = append(s.errors, *sight.Error)
	default:
		_, _ = v.feed.Write(sight.Feed)
	}
	return err == nil
}

func (v *viewer) now() seen {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.last
}

func (v *viewer) await(t *testing.T, what string, done func(seen) bool) {
	t.Helper()
	defer func() {
		if s := v.now(); t.Failed() {
			t.Logf("%d frames, the last %s; state %+v; page %+v; errors %+v; ended: %v", s.count, s.colour(), s.state, s.page, s.errors, s.ended)
		}
	}()
	expect.Eventually(t, what, func() bool {
		s := v.now()
		if s.ended != nil && !done(s) {
			t.Fatalf("the view ended before %s", what)
		}
		return done(s)
	})
}

func (v *viewer) awaitColour(t *testing.T, colour string) {
	t.Helper()
	v.await(t, "the screen is "+colour, func(s seen) bool { return s.colour() == colour })
}

func (v *viewer) input(t *testing.T, verb string, args map[string]any) {
	t.Helper()
	assert.NilError(t, v.Input(client.Action{Verb: verb, Args: args}))
}

func (s seen) colour() string {
	if s.count == 0 {
		return "none"
	}
	colour, _ := inspect(s.frames[len(s.frames)-1])
	return colour
}

// inspect gives the colour near the corner of a browser's frame, such as f00,
// and the size of its image.
func inspect(frame view.Frame) (colour string, size image.Point) {
	picture, err := jpeg.Decode(bytes.NewReader(frame.Patches[0].Image))
	if err != nil {
		return err.Error(), size
	}
	size = picture.Bounds().Size()
	r, g, b, _ := picture.At(size.X-10, size.Y-10).RGBA()
	return fmt.Sprintf("%x%x%x", r>>15*15, g>>15*15, b>>15*15), size
}
