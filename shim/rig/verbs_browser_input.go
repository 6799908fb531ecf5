package rig

import (
	"cmp"
	"slices"
	"strings"
)

// InTab names the tab that a verb is for.
type InTab struct {
	Tab int `json:"tab,omitempty" min:"1" doc:"The tab to act in, which does not become the current one."`
}

// TabID gives the tab of any struct that embeds it, or 0 for the current one.
func (t InTab) TabID() int { return t.Tab }

// BrowserTypeArgs are the arguments of a browser's type.
type BrowserTypeArgs struct {
	TypeArgs
	InTab
}

// BrowserZoomArgs are the arguments of a browser's zoom.
type BrowserZoomArgs struct {
	ZoomArgs
	InTab
}

// BrowserHoldKeyArgs are the arguments of a browser's hold_key.
type BrowserHoldKeyArgs struct {
	BrowserChord
	Duration float64 `json:"duration" required:"true" min:"0" max:"60" doc:"Seconds."`
	InTab
	ScreenArgs
}

// ScrollToArgs are the arguments of scroll_to.
type ScrollToArgs struct {
	Target
	Patience
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *ScrollToArgs) Validate() error { return a.require() }

// Sieve narrows an accessibility tree.
type Sieve struct {
	Filter     string `json:"filter,omitempty" enum:"interactive" doc:"List only the elements that take input."`
	InViewport bool   `json:"in_viewport,omitempty" doc:"Leave out what is scrolled out of view."`
	Depth      int    `json:"depth,omitempty" min:"1" max:"1000" doc:"The most levels to list."`
	Query      string `json:"query,omitempty" min:"1" max:"512" doc:"Words such as: sign in button. Lists the 20 elements whose role and name match best."`
}

// TypeArgs are the arguments of type.
type TypeArgs struct {
	Text string `json:"text" required:"true" min:"1" max:"65536"`
	ScreenArgs
}

// BrowserChord is a key and the modifiers that are held for it.
type BrowserChord struct {
	Key       string   `json:"key" required:"true" min:"1" max:"64" doc:"A character, a DOM key name such as Enter or ArrowDown, or a chord such as Control+a."`
	Modifiers []string `json:"modifiers,omitempty" single:"true" max:"4" log:"plain" doc:"Keys to hold: Shift, Control, Alt, Meta."`
}

// BrowserKeyArgs are the arguments of a browser's key.
type BrowserKeyArgs struct {
	BrowserChord
	Repeat   int  `json:"repeat" default:"1" min:"1" max:"100"`
	ToDialog bool `json:"to_dialog,omitempty" doc:"If a dialog is open, Enter accepts it and Escape dismisses it."`
	InTab
	ScreenArgs
}

// Validate implements Validator. It leaves one key in Key, by its DOM name.
func (a *BrowserChord) Validate() error {
	held, key := splitChord(a.Key)
	if _, err := domModifiers("key", held); err != nil {
		return err
	}
	if a.Key = domKey(key); a.Key == "" {
		return FieldError("key", "must be one character or one of %s; use type for text", strings.Join(KeyNames, ", "))
	}
	var err error
	a.Modifiers, err = domModifiers("modifiers", append(held, a.Modifiers...))
	return err
}

func (a *BrowserChord) summarize(row map[string]any) {
	if slices.Contains(KeyNames, a.Key) {
		row["key"] = a.Key
	}
}

// BrowserScrollArgs are the arguments of a browser's scroll.
type BrowserScrollArgs struct {
	DX int  `json:"dx,omitempty" min:"-1000000" max:"1000000" doc:"Pixels to the right."`
	DY *int `json:"dy,omitempty" min:"-1000000" max:"1000000" doc:"Pixels down: 400 by default, or 0 if dx is given."`
	Target
	Coordinate *Point `json:"coordinate,omitempty" doc:"Where to turn the wheel; the middle of the viewport by default."`
	HeldKeys
	Patience
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *BrowserScrollArgs) Validate() error {
	if a.DY == nil {
		if a.DY = new(0); a.DX == 0 {
			a.DY = new(400)
		}
	}
	if err := a.HeldKeys.Validate(); err != nil {
		return err
	}
	if a.Coordinate == nil {
		return a.Target.Validate()
	}
	return a.requireOr(a.Coordinate)
}

// MouseMoveArgs are the arguments of a browser's mouse_move.
type MouseMoveArgs struct {
	Coordinate *Point `json:"coordinate,omitempty"`
	Target
	HeldKeys
	Patience
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *MouseMoveArgs) Validate() error {
	if a.Coordinate == nil && !a.Given() {
		return FieldError("coordinate", "or selector or ref is required")
	}
	if err := a.HeldKeys.Validate(); err != nil {
		return err
	}
	return a.requireOr(a.Coordinate)
}

// DragArgs are the arguments of drag.
type DragArgs struct {
	Route
	HeldKeys
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *DragArgs) Validate() error { return cmp.Or(a.Route.Validate(), a.HeldKeys.Validate()) }

// MouseDownArgs are the arguments of left_mouse_down.
type MouseDownArgs struct {
	Coordinate *Point `json:"coordinate,omitempty" doc:"The pointer's place by default."`
	Button     string `json:"button,omitempty" default:"left" enum:"left middle right"`
	ClickCount int    `json:"click_count,omitempty" default:"1" min:"1" max:"3" doc:"2 for the second half of a double click."`
	HeldKeys
	InTab
	ScreenArgs
}

// MouseUpArgs are the arguments of left_mouse_up.
type MouseUpArgs MouseDownArgs

// HeldKeys are the modifier keys that are down during a pointer's event.
type HeldKeys struct {
	Modifiers []string `json:"modifiers,omitempty" single:"true" max:"4" log:"plain" doc:"Keys to hold: Shift, Control, Alt, Meta."`
}

// Validate implements Validator.
func (h *HeldKeys) Validate() (err error) {
	h.Modifiers, err = domModifiers("modifiers", h.Modifiers)
	return err
}
