package engine

import (
	"context"
	"image"

	"github.com/rigs/rigs/shim/view"
)

// Caster is a Tab that pushes a picture on each repaint. Other tabs are polled
// with Screenshot.
type Caster interface {
	// Cast calls show with a JPEG of a viewport of that size, at that quality, at once
	// and after each repaint, until ctx ends or show fails. It may skip any picture
	// but the newest, and changes nothing that the page or a still could tell.
	Cast(ctx context.Context, size image.Point, quality view.Quality, show func(jpeg []byte) error) error
}
