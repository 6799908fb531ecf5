package surface

import (
	"context"

	"github.com/rigs/rigs/shim/view"
)

// Screen is a Driver that people can watch.
type Screen interface {
	// Watch shows the screen to an audience until ctx ends, and changes nothing
	// that an action could see. Its first frame comes at once and covers the
	// screen, as does the first at a new size. Calls never overlap, and one that
	// returns is made again, which is also how a whole frame is asked for.
	Watch(ctx context.Context, quality view.Quality, audience Audience) error
}

// Audience takes what a Screen shows. Its methods never wait for a viewer.
type Audience interface {
	// Frame keeps none of the frame's memory. After an error Watch should return it.
	Frame(frame view.Frame) error
	// Page ignores repeats.
	Page(page view.Page)
	Mark(mark view.Mark)
	Cursor(cursor view.Cursor)
	// Copied says that a program has put something on the clipboard.
	Copied()
}
