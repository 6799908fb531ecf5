package rig

import (
	"cmp"
	"slices"
	"strings"
)

// MaxDisplay is the largest that a desktop's display can be.
var MaxDisplay = Display{Width: 2560, Height: 1600}

var desktopVerbs = []*Verb{
	observation[ScreenshotArgs](Desktop, "screenshot", "Take a still of the display, once it shows the last input."),
	observation[ZoomArgs](Desktop, "zoom", "Take a close still of a region of the display."),
	observation[CursorPositionArgs](Desktop, "cursor_position", "Tell where the pointer is.").gives(CursorPositionData{}),
	mutation[PointerMoveArgs](Desktop, "mouse_move", "Move the pointer."),
	mutation[LeftClickArgs](Desktop, "left_click", "Click the left button."),
	mutation[PointerClickArgs](Desktop, "right_click", "Click the right button."),
	mutation[PointerClickArgs](Desktop, "middle_click", "Click the middle button."),
	mutation[PointerClickArgs](Desktop, "double_click", "Click the left button twice."),
	mutation[PointerClickArgs](Desktop, "triple_click", "Click the left button three times."),
	mutation[ButtonDownArgs](Desktop, "left_mouse_down", "Press and hold a button."),
	mutation[ButtonUpArgs](Desktop, "left_mouse_up", "Release a button."),
	mutation[PointerDragArgs](Desktop, "left_click_drag", "Drag with the left button."),
	mutation[WheelArgs](Desktop, "scroll", "Turn the mouse wheel."),
	mutation[ChordArgs](Desktop, "key", "Press a key or a chord."),
	mutation[HoldKeyArgs](Desktop, "hold_key", "Hold a key or a chord down for a time."),
	mutation[TypeArgs](Desktop, "type", "Type text into the focused window, key by key."),
	observation[WaitArgs](Desktop, "wait", "Let time pass."),
	mutation[SetDisplayArgs](Desktop, "set_display", "Resize the display."),
	observation[SelectionReadArgs](Desktop, "clipboard_read", "Read the text of the clipboard, the selection or a drag.").gives(SelectionData{}),
	mutation[ClipboardWriteArgs](Desktop, "clipboard_write", "Put text on the clipboard."),
}

// ScreenshotArgs are the arguments of a screenshot of a whole display.
type ScreenshotArgs struct{ ScreenArgs }

// CursorPositionArgs are the arguments of cursor_position.
type CursorPositionArgs struct{ ScreenArgs }

// CursorPositionData is the data of cursor_position.
type CursorPositionData struct {
	X int `json:"x"`
	Y int `json:"y"`
}

// Held names the modifiers that a pointer verb holds down.
type Held struct {
	Text string `json:"text,omitempty" max:"128" log:"plain" doc:"Modifiers to hold, such as ctrl+shift."`
}

// Modifiers gives the keys.
func (h Held) Modifiers() (Chord, error) {
	if strings.TrimSpace(h.Text) == "" {
		return nil, nil
	}
	chords, err := ParseChords(h.Text)
	keys := slices.Concat(chords...)
	if err != nil || slices.ContainsFunc(keys, func(k Keysym) bool { return !k.IsModifier() }) {
		return nil, FieldError("text", "must name only modifiers to hold: ctrl, shift, alt or super, joined by +")
	}
	return keys, nil
}

// Validate implements Validator.
func (h *Held) Validate() error {
	_, err := h.Modifiers()
	return err
}

// PointerMoveArgs are the arguments of a desktop's mouse_move.
type PointerMoveArgs struct {
	Coordinate *Point `json:"coordinate" required:"true"`
	Held
	ScreenArgs
}

// PointerClickArgs are the arguments of a desktop's clicks.
type PointerClickArgs struct {
	Coordinate *Point `json:"coordinate,omitempty" doc:"The pointer's place by default."`
	Held
	ScreenArgs
}

// LeftClickArgs are the arguments of left_click.
type LeftClickArgs struct {
	PointerClickArgs
	Button string `json:"button" default:"left" enum:"left middle right back forward"`
}

// ButtonDownArgs are the arguments of a desktop's left_mouse_down. Its
// modifiers stay down until left_mouse_up.
type ButtonDownArgs struct{ LeftClickArgs }

// ButtonUpArgs are the arguments of a desktop's left_mouse_up.
type ButtonUpArgs struct{ LeftClickArgs }

// Route is the way of a drag.
type Route struct {
	Coordinate      *Point  `json:"coordinate,omitempty" doc:"Where to drop."`
	StartCoordinate *Point  `json:"start_coordinate,omitempty" doc:"Where to press; the pointer's place by default."`
	Path            []Point `json:"path,omitempty" min:"2" max:"256" doc:"Points to press at, pass through and drop at, in place of the other two."`
}

// Validate implements Validator.
func (a *Route) Validate() error {
	switch {
	case a.Path != nil && (a.Coordinate != nil || a.StartCoordinate != nil):
		return FieldError("path", "cannot be given with coordinate or start_coordinate")
	case a.Path == nil && a.Coordinate == nil:
		return FieldError("coordinate", "or path is required")
	}
	return nil
}

// PointerDragArgs are the arguments of left_click_drag.
type PointerDragArgs struct {
	Route
	Held
	ScreenArgs
}

// Validate implements Validator.
func (a *PointerDragArgs) Validate() error { return cmp.Or(a.Route.Validate(), a.Held.Validate()) }

// WheelArgs are the arguments of a desktop's scroll.
type WheelArgs struct {
	ScrollDirection string `json:"scroll_direction" required:"true" enum:"up down left right"`
	ScrollAmount    int    `json:"scroll_amount" default:"3" min:"0" max:"1000" doc:"Notches of the wheel."`
	PointerClickArgs
}

// ChordArgs are the arguments of a desktop's key.
type ChordArgs struct {
	Text   string `json:"text" required:"true" min:"1" max:"512" doc:"A key or chord in X11 spelling, such as Return or ctrl+s. Spaces part several."`
	Repeat int    `json:"repeat" default:"1" min:"1" max:"100"`
	ScreenArgs
}

// Validate implements Validator.
func (a *ChordArgs) Validate() error {
	_, err := ParseChords(a.Text)
	return err
}

func (a *ChordArgs) summarize(row map[string]any) { revealChords(a.Text, row) }

// revealChords keeps chords in the log, unless one could be a part of typed text.
func revealChords(text string, row map[string]any) {
	chords, err := ParseChords(text)
	types := func(chord Chord) bool {
		commands := slices.ContainsFunc(chord, func(k Keysym) bool { return k.IsModifier() && k > KeyShift+1 })
		return !commands && slices.ContainsFunc(chord, Keysym.isCharacter)
	}
	if err == nil && !slices.ContainsFunc(chords, types) {
		row["text"] = text
	}
}

// HoldKeyArgs are the arguments of hold_key.
type HoldKeyArgs struct {
	Text     string  `json:"text" required:"true" min:"1" max:"128" doc:"A key or chord in X11 spelling."`
	Duration float64 `json:"duration" required:"true" min:"0" max:"60" doc:"Seconds."`
	ScreenArgs
}

// Validate implements Validator.
func (a *HoldKeyArgs) Validate() error {
	chords, err := ParseChords(a.Text)
	if len(chords) > 1 {
		return FieldError("text", "must be one chord; join its keys with +")
	}
	return err
}

func (a *HoldKeyArgs) summarize(row map[string]any) { revealChords(a.Text, row) }

// WaitArgs are the arguments of wait.
type WaitArgs struct {
	Duration float64 `json:"duration" required:"true" min:"0" max:"60" doc:"Seconds."`
	ScreenArgs
}

// SetDisplayArgs are the arguments of set_display.
type SetDisplayArgs struct {
	Width  int `json:"width" required:"true" min:"320" max:"2560"`
	Height int `json:"height" required:"true" min:"256" max:"1600"`
	ScreenArgs
}

// SelectionReadArgs are the arguments of a desktop's clipboard_read.
type SelectionReadArgs struct {
	Selection string `json:"selection" default:"clipboard" enum:"clipboard primary xdnd" doc:"primary is the selected text, and xdnd what is being dragged."`
	ScreenArgs
}

// SelectionData is the data of a desktop's clipboard_read.
type SelectionData struct {
	Empty     bool `json:"empty"`
	Truncated bool `json:"truncated"`
}
