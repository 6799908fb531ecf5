package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	// maxFrames bounds the frames that one search or extract enters. An extract
	// also stops entering them once what it holds passes maxGatheredBytes.
	maxFrames        = 64
	maxGatheredBytes = 64 << 20
	// maxScopeBytes bounds the ids of a frame and its element, which refs keep.
	maxScopeBytes = 4 << 10
)

// point is a place in a viewport.
type point struct {
	X int `json:"x"`
	Y int `json:"y"`
}

// readiness is the script's answer about an element that can take an action.
type readiness struct {
	point
	Handle engine.Handle `json:"handle"`
	// Secret is set for a password field.
	Secret bool `json:"secret"`
	// Done is set if the script has had the whole effect itself.
	Done bool `json:"done"`
	// Menu is set for a <select> that a click would open.
	Menu bool `json:"menu"`
}

// located is an element that can take an action. Its point is in the top frame.
type located struct {
	readiness
	scope *scope
}

// matches is what a selector finds.
type matches struct {
	located
	Count   int             `json:"count"`
	Visible bool            `json:"visible"`
	Samples []string        `json:"samples"`
	Frames  []engine.Handle `json:"frames"`
	// Ready is set if the script has readied the one match.
	Ready bool `json:"ready"`
}

// The purposes that locate is given besides verbs' names.
const (
	forPointing = "point"
	forReading  = "read"
)

func (p params) with(name string, value any) params {
	extended := params{name: value}
	maps.Copy(extended, p)
	return extended
}

// persist repeats try, whenever the page may have changed, until it works, fails
// for good or runs out of time.
func (a *action) persist(ctx context.Context, patience rig.Patience, try func() error) error {
	deadline := time.Now().Add(time.Duration(patience.TimeoutMS) * time.Millisecond)
	for {
		err := try()
		p, isProblem := errors.AsType[*problem](err)
		if passing := isProblem && problems[p.code].passing || errors.Is(err, engine.ErrGone); !passing || time.Now().After(deadline) {
			return err
		}
		if err := a.call(ctx, engine.Top, "changed", nil, nil); err != nil && !errors.Is(err, engine.ErrGone) {
			return err
		}
	}
}

// locate waits until the target can serve the intent's purpose.
func (a *action) locate(ctx context.Context, target rig.Target, patience rig.Patience, intent params) (found located, err error) {
	err = a.persist(ctx, patience, func() (err error) {
		if target.Ref != "" {
			found, err = a.locateRef(ctx, target.Ref, intent)
		} else {
			found, err = a.locateSelector(ctx, target.Selector, intent)
		}
		return err
	})
	return found, err
}

func (a *action) locateRef(ctx context.Context, ref string, intent params) (found located, err error) {
	entry, err := a.refs.find(a.tabID, ref)
	if err != nil {
		return found, err
	}
	handle, err := a.adopt(ctx, entry.scope, entry.node)
	if err == nil {
		found, err = a.ready(ctx, place{scope: entry.scope, handle: handle}, intent)
	}
	if errors.Is(err, engine.ErrGone) {
		err = &problem{code: stale}
	}
	return found, err
}

// adopt gives the element of a tree's node.
func (a *action) adopt(ctx context.Context, in *scope, node string) (engine.Handle, error) {
	native, ok := a.tab.(engine.Accessible)
	if handle, derived := strings.CutPrefix(node, derivedPrefix); derived || !ok {
		return engine.Handle(handle), nil
	}
	return promptly(ctx, func(ctx context.Context) (engine.Handle, error) { return native.Adopt(ctx, in.id(), node) })
}

func (a *action) locateSelector(ctx context.Context, selector string, intent params) (located, error) {
	found, err := a.search(ctx, selector, intent)
	switch {
	case err != nil || found.Ready:
		return found.located, err
	case found.Count == 0:
		return located{}, &problem{code: noMatch}
	case found.Count > 1 && !found.Visible && intent["purpose"] != "upload" && intent["purpose"] != forReading:
		return located{}, &problem{code: hidden}
	case found.Count > 1:
		return located{}, &problem{code: several, detail: fmt.Sprintf("%d matches\n%s", found.Count, strings.Join(found.Samples, "\n"))}
	}
	ready, err := a.ready(ctx, place{scope: found.scope, handle: found.Handle}, intent)
	if p, ok := errors.AsType[*problem](err); ok && p.code == stale {
		err = engine.ErrGone
	}
	return ready, err
}

// search looks in the top frame, and in all others if that shows no match.
// Visible matches outrank hidden ones.
func (a *action) search(ctx context.Context, selector string, intent params) (best matches, err error) {
	if err := a.call(ctx, engine.Top, "find", intent.with("selector", selector), &best); err != nil || best.Visible {
		return best, err
	}
	queue := framesIn(nil, best.Frames)
	for i := 0; i < min(len(queue), maxFrames); i++ {
		var found matches
		if found.scope, err = a.enter(ctx, queue[i]); err == nil {
			err = a.call(ctx, found.scope.id(), "find", params{"selector": selector, "purpose": ""}, &found)
		}
		switch {
		case errors.Is(err, engine.ErrGone):
			continue
		case err != nil:
			return best, err
		case best.Count == 0 || found.Visible && !best.Visible:
			best = found
		case found.Visible == best.Visible:
			best.Count += found.Count
		}
		queue = append(queue, framesIn(found.scope, found.Frames)...)
	}
	return best, nil
}

func framesIn(in *scope, owners []engine.Handle) (places []place) {
	for _, owner := range owners[:min(len(owners), maxFrames)] {
		if len(owner) <= maxNodeID {
			places = append(places, place{scope: in, handle: owner})
		}
	}
	return places
}

// enter gives the frame inside an iframe element.
func (a *action) enter(ctx context.Context, owner place) (*scope, error) {
	frame, err := promptly(ctx, func(ctx context.Context) (engine.Frame, error) {
		return a.tab.Child(ctx, owner.scope.id(), owner.handle)
	})
	if len(frame)+len(owner.handle) > maxScopeBytes {
		return nil, engine.ErrGone
	}
	return &scope{frame: frame, parent: owner.scope, owner: owner.handle}, err
}

// ready has the script prepare one element.
func (a *action) ready(ctx context.Context, element place, intent params) (found located, err error) {
	found.scope, found.Handle = element.scope, element.handle
	purpose := intent["purpose"]
	prepare := func() error {
		return a.call(ctx, element.scope.id(), "ready", intent.with("handle", element.handle), &found.readiness)
	}
	if element.scope != nil && (purpose == "fill" || purpose == "select") {
		err = a.readyFramedField(ctx, element, prepare)
		return found, err
	}
	if err = prepare(); err != nil || element.scope == nil || purpose != "click" && purpose != forPointing {
		return found, err
	}
	// Browsers route input to a frame by what they last drew.
	if err := a.call(ctx, engine.Top, "drawn", nil, nil); err != nil {
		return found, err
	}
	for in := element.scope; in != nil && err == nil; in = in.parent {
		err = a.call(ctx, in.parent.id(), "through", params{"handle": in.owner, "x": found.X, "y": found.Y}, &found.point)
	}
	return found, err
}

func (a *action) readyFramedField(ctx context.Context, field place, prepare func() error) error {
	// Only the frames around it know whether it is covered.
	at, err := a.ready(ctx, field, params{"purpose": forPointing})
	if err == nil {
		err = prepare()
	}
	if p, ok := errors.AsType[*problem](err); !ok || p.code != "unfocused" {
		return err
	}
	// A frame of another origin may be denied the focus until it has been clicked.
	if err := a.send(ctx, at.event(engine.MouseMove), at.event(engine.MouseDown), at.event(engine.MouseUp)); err != nil {
		return err
	}
	return prepare()
}

func (a *action) waitFor(ctx context.Context, args *rig.WaitForArgs) (rig.Result, error) {
	err := a.persist(ctx, args.Patience, func() error {
		found, err := a.search(ctx, strings.TrimSpace(args.Selector), params{"purpose": ""})
		met := map[string]bool{"visible": found.Visible, "hidden": !found.Visible, "attached": found.Count > 0}[args.State]
		switch {
		case err != nil || met:
			return err
		case found.Count == 0:
			return &problem{code: noMatch}
		}
		return &problem{code: hidden}
	})
	if p, ok := errors.AsType[*problem](err); ok && problems[p.code].passing {
		why := problems[p.code].text
		if args.State == "hidden" {
			why = "the element is still visible"
		}
		err = rig.Errorf(rig.ActionFailed, "timed out after %d ms: %s", args.TimeoutMS, why)
	}
	return rig.Result{Text: fmt.Sprintf("The element is %s.", args.State)}, err
}
