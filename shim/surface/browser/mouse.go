package browser

import (
	"context"
	"errors"
	"fmt"
	"image"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// dragSteps are the moves of a drag. Pages start one only after a few.
const dragSteps = 8

var buttons = map[string]engine.Button{"left": engine.Left, "middle": engine.Middle, "right": engine.Right}

func (p point) String() string { return fmt.Sprintf("(%d, %d)", p.X, p.Y) }

// tell gives a point as the caller counts pixels.
func (a *action) tell(p point) point { return point(a.stills.Tell(a.screen, image.Point(p))) }

func (p point) event(kind engine.InputKind) engine.Input {
	return engine.Input{Kind: kind, X: p.X, Y: p.Y, Count: 1}
}

func (a *action) send(ctx context.Context, events ...engine.Input) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	a.acted = true
	pointed := false
	for _, event := range events {
		if event.Kind == engine.MouseMove {
			a.pointer, pointed = point{X: event.X, Y: event.Y}, true
		}
	}
	if pointed {
		a.mark(a.pointer)
	}
	return a.deliver(ctx, events)
}

// pointAt gives a caller's point in the viewport, or the pointer's place for nil.
func (a *action) pointAt(field string, given *rig.Point) (point, error) {
	if given == nil {
		return a.pointer, nil
	}
	pixel, err := a.stills.Target(a.screen, field, *given)
	p, size := point(pixel), a.display()
	if err == nil && (p.X < 0 || p.Y < 0 || p.X >= size.Width || p.Y >= size.Height) {
		err = rig.FieldError(field, "is at %v, outside the %d×%d viewport; scroll first", p, size.Width, size.Height)
	}
	return p, err
}

// aim gives the point of an element if one is named, or else the coordinate.
func (a *action) aim(ctx context.Context, target rig.Target, coordinate *rig.Point, patience rig.Patience, purpose string) (at located, err error) {
	if target.Given() {
		return a.locate(ctx, target, patience, params{"purpose": purpose})
	}
	at.point, err = a.pointAt("coordinate", coordinate)
	return at, err
}

// spot is what the top document has under a point.
type spot struct {
	Menu  bool          `json:"menu"`
	Frame engine.Handle `json:"frame"`
}

// under serves only notes, so a page that does not say has nothing there.
func (a *action) under(ctx context.Context, at point) (found spot) {
	if !a.live {
		_ = a.call(ctx, engine.Top, "under", params{"x": at.X, "y": at.Y}, &found)
	}
	return found
}

func (a *action) click(ctx context.Context, args *rig.ClickArgs) (rig.Result, error) {
	at, err := a.aim(ctx, args.Target, args.Coordinate, args.Patience, "click")
	if err != nil {
		return rig.Result{}, err
	}
	if a.setup.Limits.NoSelectMenu && (at.Menu || !args.Given() && a.under(ctx, at.point).Menu) {
		a.note("This engine does not open a <select>; use select, or the arrow keys.")
	}
	events := []engine.Input{at.event(engine.MouseMove)}
	for count := 1; count <= args.ClickCount; count++ {
		for _, kind := range []engine.InputKind{engine.MouseDown, engine.MouseUp} {
			events = append(events, engine.Input{Kind: kind, X: at.X, Y: at.Y, Button: buttons[args.Button], Count: count})
		}
	}
	a.journal.noteClick()
	if err := a.send(ctx, holding(args.Modifiers, events)...); err != nil {
		return rig.Result{}, err
	}
	summary := fmt.Sprintf("Clicked at %v.", a.tell(at.point))
	if !args.Given() {
		return a.conclude(ctx, engine.Top, summary)
	}
	// Asked beside the wait for a navigation, this adds no round trip.
	guard, guardErr := *a, make(chan error, 1)
	guard.notes = nil
	go func() { guardErr <- guard.call(ctx, at.scope.id(), "endPress", nil, nil) }()
	result, err := a.conclude(ctx, at.scope.id(), summary)
	if err != nil || result.Data != nil {
		return result, err // The guard's page is gone.
	}
	if strayed, ok := errors.AsType[*problem](<-guardErr); ok {
		return rig.Result{}, strayed
	}
	return result, nil
}

func (a *action) hover(ctx context.Context, args *rig.MouseMoveArgs) (rig.Result, error) {
	at, err := a.aim(ctx, args.Target, args.Coordinate, args.Patience, forPointing)
	if err == nil {
		err = a.send(ctx, holding(args.Modifiers, []engine.Input{at.event(engine.MouseMove)})...)
	}
	if err != nil {
		return rig.Result{}, err
	}
	return a.conclude(ctx, at.scope.id(), fmt.Sprintf("Moved the pointer to %v.", a.tell(at.point)))
}

func (a *action) button(ctx context.Context, kind engine.InputKind, args *rig.MouseDownArgs, done string) (rig.Result, error) {
	at, err := a.pointAt("coordinate", args.Coordinate)
	if err == nil {
		event := engine.Input{Kind: kind, X: at.X, Y: at.Y, Button: buttons[args.Button], Count: args.ClickCount}
		err = a.send(ctx, holding(args.Modifiers, []engine.Input{at.event(engine.MouseMove), event})...)
	}
	if err != nil {
		return rig.Result{}, err
	}
	return a.conclude(ctx, engine.Top, fmt.Sprintf("%s the %s button at %v.", done, args.Button, a.tell(at)))
}

// dragPath gives a drag's two or more points.
func (a *action) dragPath(route rig.Route) (path []point, err error) {
	add := func(field string, given *rig.Point) {
		if err == nil {
			path = append(path, point{})
			path[len(path)-1], err = a.pointAt(field, given)
		}
	}
	for i := range route.Path {
		add(fmt.Sprintf("path[%d]", i), &route.Path[i])
	}
	if route.Coordinate != nil {
		add("start_coordinate", route.StartCoordinate)
		add("coordinate", route.Coordinate)
	}
	return path, err
}

func (a *action) drag(ctx context.Context, args *rig.DragArgs) (rig.Result, error) {
	path, err := a.dragPath(args.Route)
	if err != nil {
		return rig.Result{}, err
	}
	from, to := path[0], path[len(path)-1]
	if a.setup.Limits.NoFrameDrag && a.under(ctx, from).Frame != a.under(ctx, to).Frame {
		a.note("This engine's HTML drag and drop stays within one frame, so nothing was dropped in the other.")
	}
	events := []engine.Input{from.event(engine.MouseMove), from.event(engine.MouseDown)}
	parts := (dragSteps + len(path) - 2) / (len(path) - 1)
	for i, end := range path[1:] {
		for start, part := path[i], 1; part <= parts; part++ {
			at := point{X: start.X + (end.X-start.X)*part/parts, Y: start.Y + (end.Y-start.Y)*part/parts}
			events = append(events, at.event(engine.MouseMove))
		}
	}
	if err := a.send(ctx, holding(args.Modifiers, append(events, to.event(engine.MouseUp)))...); err != nil {
		return rig.Result{}, err
	}
	return a.conclude(ctx, engine.Top, fmt.Sprintf("Dragged from %v to %v.", a.tell(from), a.tell(to)))
}

func (a *action) scroll(ctx context.Context, args *rig.BrowserScrollArgs) (rig.Result, error) {
	size := a.display()
	at := located{readiness: readiness{point: point{X: size.Width / 2, Y: size.Height / 2}}}
	var err error
	if args.Given() || args.Coordinate != nil {
		if at, err = a.aim(ctx, args.Target, args.Coordinate, args.Patience, forPointing); err != nil {
			return rig.Result{}, err
		}
	}
	wheel := holding(args.Modifiers, []engine.Input{at.event(engine.MouseMove), {Kind: engine.Wheel, X: at.X, Y: at.Y, DX: args.DX, DY: *args.DY}})
	if a.live {
		return rig.Result{}, a.send(ctx, wheel...)
	}
	if err := a.read(ctx, "expectScroll", nil); err != nil {
		return rig.Result{}, err
	}
	if err := a.send(ctx, wheel...); err != nil {
		return rig.Result{}, err
	}
	var page rig.ScrollData
	err = a.read(ctx, "scrolled", &page)
	text := fmt.Sprintf("Turned the wheel at %v. The page is at (%d, %d) of %d×%d.", a.tell(at.point), page.X, page.Y, page.Width, page.Height)
	return rig.Result{Text: text, Data: page}, err
}

func (a *action) scrollTo(ctx context.Context, args *rig.ScrollToArgs) (rig.Result, error) {
	if _, err := a.locate(ctx, args.Target, args.Patience, params{"purpose": "reveal"}); err != nil {
		return rig.Result{}, err
	}
	// Browsers route the next input by what they last drew.
	return rig.Result{Text: "Scrolled the element into view."}, a.read(ctx, "drawn", nil)
}
