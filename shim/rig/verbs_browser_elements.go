package rig

import (
	"regexp"
	"strings"
)

// Target names an element, by one of its fields.
type Target struct {
	Selector string `json:"selector,omitempty" max:"4096" log:"plain" doc:"CSS, or text=Words for the element with that text. It reaches into open shadow roots and frames."`
	Ref      string `json:"ref,omitempty" max:"32" log:"plain" doc:"A ref from extract a11y, such as e12."`
}

// Given reports whether an element is named.
func (t Target) Given() bool { return t.Selector != "" || t.Ref != "" }

var refPattern = regexp.MustCompile(`^\[?(?:ref[=_]|@)?e?([1-9][0-9]{0,14})\]?$`)

// Validate implements Validator. It takes a ref as an extract prints it too.
func (t *Target) Validate() error {
	t.Selector = strings.TrimSpace(t.Selector)
	if t.Ref == "" {
		return nil
	}
	match := refPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(t.Ref)))
	switch {
	case t.Selector != "":
		return FieldError("ref", "cannot be given with selector")
	case match == nil:
		return FieldError("ref", "must be a ref from extract a11y, such as e12")
	}
	t.Ref = "e" + match[1]
	return nil
}

func (t *Target) require() error {
	if err := t.Validate(); err != nil || t.Given() {
		return err
	}
	return FieldError("selector", "or ref is required")
}

// requireOr wants an element or a point, and not both.
func (t *Target) requireOr(point *Point) error {
	switch err := t.Validate(); {
	case err != nil:
		return err
	case t.Given() && point != nil:
		return FieldError("coordinate", "cannot be given with selector or ref")
	case !t.Given() && point == nil:
		return FieldError("selector", "or ref or coordinate is required")
	}
	return nil
}

// Patience is how long an action waits for its element.
type Patience struct {
	TimeoutMS int `json:"timeout_ms" default:"5000" min:"100" max:"30000" doc:"Milliseconds to wait for the element."`
}

// ClickArgs are the arguments of click.
type ClickArgs struct {
	Target
	Coordinate *Point `json:"coordinate,omitempty"`
	Button     string `json:"button" default:"left" enum:"left middle right"`
	ClickCount int    `json:"click_count" default:"1" min:"1" max:"3"`
	HeldKeys
	Patience
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *ClickArgs) Validate() error {
	if err := a.HeldKeys.Validate(); err != nil {
		return err
	}
	return a.requireOr(a.Coordinate)
}

// FillArgs are the arguments of fill.
type FillArgs struct {
	Target
	Text   string `json:"text" required:"true" max:"1048576" doc:"The new text; empty clears the field. For a <select>, an option; for a checkbox, true or false."`
	Submit bool   `json:"submit,omitempty" doc:"Press Enter afterwards."`
	Patience
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *FillArgs) Validate() error { return a.require() }

// SelectArgs are the arguments of select.
type SelectArgs struct {
	Target
	Values []string `json:"values" single:"true" required:"true" max:"1024" doc:"The values or labels of the options to choose."`
	Patience
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *SelectArgs) Validate() error { return a.require() }

// UploadArgs are the arguments of upload.
type UploadArgs struct {
	Target
	Paths []string `json:"paths" single:"true" required:"true" min:"1" max:"64" log:"plain" doc:"Files in /tmp/cc-drops or among the downloads."`
	Patience
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *UploadArgs) Validate() error {
	if err := checkSystemText("paths", a.Paths...); err != nil {
		return err
	}
	return a.require()
}
