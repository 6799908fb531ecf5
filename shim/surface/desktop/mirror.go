package desktop

import (
	"bytes"
	"context"
	"image"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/raster"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
)

// maxChanges is how many changed areas are kept apart.
const maxChanges = 256

// mirror is the host's copy of the screen, from which stills and frames are made.
type mirror struct {
	guest *guest.Client
	// turn is held to use the rest.
	turn     chan struct{}
	pixels   *image.RGBA
	serial   uint64
	incoming bytes.Buffer
	// changes are the areas that the live view has yet to show.
	changes []image.Rectangle
	// lastStill is nil once the screen has changed.
	lastStill *rig.Image
}

func newMirror(g *guest.Client) *mirror {
	return &mirror{guest: g, turn: make(chan struct{}, 1), pixels: new(image.RGBA)}
}

// look brings the mirror up to date, and holds it while use runs.
func (m *mirror) look(ctx context.Context, use func() error) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	shot, err := m.guest.Capture(ctx, m.serial, &m.incoming)
	if err != nil {
		return err
	}
	m.apply(shot)
	return use()
}

func (m *mirror) apply(shot guest.Shot) {
	if m.serial = shot.Serial; shot.Size != m.pixels.Rect.Max {
		m.pixels, m.changes, m.lastStill = image.NewRGBA(image.Rectangle{Max: shot.Size}), nil, nil
	}
	for _, area := range shot.Areas {
		m.lastStill = nil
		for y := area.Min.Y; y < area.Max.Y; y++ {
			row := raster.Row(m.pixels, area, y)
			copy(row, m.incoming.Next(len(row)))
		}
	}
	if m.changes = append(m.changes, shot.Areas...); len(m.changes) > maxChanges {
		m.changes = []image.Rectangle{union(m.changes)}
	}
}

func union(areas []image.Rectangle) (all image.Rectangle) {
	for _, area := range areas {
		all = all.Union(area)
	}
	return all
}

// still gives the whole screen within the cap, and the screen's size.
func (m *mirror) still(ctx context.Context) (picture rig.Image, size image.Point, err error) {
	err = m.look(ctx, func() (err error) {
		if size = m.pixels.Rect.Max; m.lastStill != nil {
			picture = *m.lastStill
		} else if picture, err = still.Of(m.pixels).Fit(); err == nil {
			m.lastStill = new(picture)
		}
		return err
	})
	return picture, size, err
}
