package view

import (
	"cmp"
	"image"
	"math"
	"time"
)

// Quality is what a viewer asks of frames. The zero value asks for none.
type Quality struct {
	// Width and Height bound an image's pixels.
	Width  int `json:"width,omitzero" default:"2560" min:"16" max:"2560"`
	Height int `json:"height,omitzero" default:"1600" min:"16" max:"1600"`
	JPEG   int `json:"quality,omitzero" default:"80" min:"10" max:"100"`
	// Interval, if set, is the least time between frames. Only a recording sets it.
	Interval time.Duration `json:"-"`
}

// DefaultQuality is that of a viewer that has not asked.
var DefaultQuality = Quality{Width: 2560, Height: 1600, JPEG: 80}

// Best gives the least quality that satisfies both.
func (q Quality) Best(other Quality) Quality {
	if q == (Quality{}) || other == (Quality{}) {
		return cmp.Or(q, other)
	}
	return Quality{max(q.Width, other.Width), max(q.Height, other.Height), max(q.JPEG, other.JPEG), min(q.Interval, other.Interval)}
}

// Fit gives the size of the images for a screen, which is never above its own.
func (q Quality) Fit(screen image.Point) image.Point {
	scale := min(1, float64(q.Width)/float64(screen.X), float64(q.Height)/float64(screen.Y))
	scaled := func(n int) int { return max(1, int(math.Round(float64(n)*scale))) }
	return image.Pt(scaled(screen.X), scaled(screen.Y))
}

// Page is what a browser shows around its picture. Its text is the guest's.
type Page struct {
	URL    string  `json:"url"`
	Title  string  `json:"title"`
	Dialog *Dialog `json:"dialog"`
	Tabs   []Tab   `json:"tabs"`
}

// Dialog is an open alert, confirm or prompt.
type Dialog struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// Tab is one of a browser's tabs.
type Tab struct {
	ID     int    `json:"id"`
	URL    string `json:"url"`
	Title  string `json:"title"`
	Active bool   `json:"active"`
}

// Cursor is the pointer's shape, which frames leave out.
type Cursor struct {
	PNG []byte `json:"png"`
	// HotX and HotY are the pixel that points.
	HotX int `json:"hot_x"`
	HotY int `json:"hot_y"`
}

// Mark is where an agent has just acted, in screen pixels.
type Mark struct {
	Action string `json:"action"`
	X      int    `json:"x"`
	Y      int    `json:"y"`
}
