package still

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"sync/atomic"

	"github.com/rigs/rigs/shim/rig"
)

// MaxZoom is the most that a zoom magnifies.
const MaxZoom = 8

// Aim takes the pixels of a rig's last still back to its screen's.
type Aim struct {
	// Screen is the word for it, such as "viewport".
	Screen string
	last   atomic.Pointer[shown]
}

// shown is a still's size, and the part of the screen in it.
type shown struct {
	size image.Point
	area image.Rectangle
}

// Remember makes a still of area the last.
func (a *Aim) Remember(still rig.Image, area image.Rectangle) {
	a.last.Store(&shown{image.Pt(still.Width, still.Height), area})
}

// RememberWhole is Remember for the whole screen. It gives the notes for that still.
func (a *Aim) RememberWhole(still rig.Image, size rig.Display) (notes []string) {
	a.Remember(still, image.Rect(0, 0, size.Width, size.Height))
	if still.Width == size.Width {
		return nil
	}
	return []string{fmt.Sprintf(`The still is the %d×%d %s scaled to %d×%d; to use its pixels, pass coordinate_space "screenshot".`,
		size.Width, size.Height, a.Screen, still.Width, still.Height)}
}

// Forget drops the last still, once the screen has changed size.
func (a *Aim) Forget() { a.last.Store(nil) }

// Locate gives the screen's place for a point in an action's argument.
func (a *Aim) Locate(args rig.ScreenArgs, field string, p rig.Point) (rig.Point, error) {
	if !args.InStill() {
		return p, nil
	}
	last := a.last.Load()
	if last == nil {
		return p, rig.FieldError("coordinate_space", "is screenshot, but there is no still of this %s for %s to refer to; take a screenshot first", a.Screen, field)
	}
	return rig.Point{
		X: float64(last.area.Min.X) + p.X*float64(last.area.Dx())/float64(last.size.X),
		Y: float64(last.area.Min.Y) + p.Y*float64(last.area.Dy())/float64(last.size.Y),
	}, nil
}

// ZoomArea gives the part of a screen of that size that a zoom asks for.
func (a *Aim) ZoomArea(args *rig.ZoomArgs, size rig.Display) (image.Rectangle, error) {
	from, fromErr := a.Locate(args.ScreenArgs, "region", args.Region.From)
	to, toErr := a.Locate(args.ScreenArgs, "region", args.Region.To)
	x, y := int(math.Round(from.X)), int(math.Round(from.Y))
	area := image.Rect(x, y, max(x+1, int(math.Round(to.X))), max(y+1, int(math.Round(to.Y))))
	err := cmp.Or(fromErr, toErr)
	if err == nil && !area.In(image.Rect(0, 0, size.Width, size.Height)) {
		err = rig.FieldError("region", "reaches outside the %d×%d %s", size.Width, size.Height, a.Screen)
	}
	return area, err
}

// ZoomScale gives the factor by which a zoom shows area.
func ZoomScale(area image.Rectangle) float64 { return min(MaxZoom, FitScale(area.Dx(), area.Dy())) }

// ZoomSummary gives the text of a zoom's result.
func ZoomSummary(area image.Rectangle) string {
	return fmt.Sprintf("A still of the %d×%d region at (%d, %d).", area.Dx(), area.Dy(), area.Min.X, area.Min.Y)
}
