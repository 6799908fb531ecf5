package rig

import (
	"regexp"
	"strings"
	"unicode"
)

// IsDevice reports whether rigs of the kind are phones, which have no guest
// agent and no gate.
func (k Kind) IsDevice() bool { return k == Mobile || k == IOS }

// NoEgressError refuses an allowlist for a device, which would not keep to it.
func (k Kind) NoEgressError() error {
	err := FieldError("egress", "is not enforced on the surface %s, which keeps to no allowlist; leave it out", k)
	err.Code = Unsupported
	return err
}

// withTouch adds the verbs that Android and iOS share.
func withTouch(kind Kind, own []*Verb) []*Verb {
	return withCommon(kind, append([]*Verb{
		observation[ScreenshotArgs](kind, "screenshot", "Take a still of the screen, once it has settled."),
		observation[UIDumpArgs](kind, "ui_dump", "List what is on the screen, each with the point at which to tap it.").gives(UIDumpData{}),
		mutation[TapArgs](kind, "tap", "Tap a point."),
		mutation[SwipeArgs](kind, "swipe", "Drag a finger from one point to another. With both the same, it is a long press."),
		mutation[TypeArgs](kind, "type", "Type text into the focused field."),
		mutation[OpenURLArgs](kind, "open_url", "Open a web address or a deep link."),
	}, own...))
}

// UIDumpArgs are the arguments of ui_dump.
type UIDumpArgs struct{ ScreenArgs }

// UIDumpData is the data of ui_dump.
type UIDumpData struct {
	Elements  int  `json:"elements"`
	Truncated bool `json:"truncated"`
}

// TapArgs are the arguments of tap.
type TapArgs struct {
	Coordinate *Point `json:"coordinate" required:"true"`
	ScreenArgs
}

// SwipeArgs are the arguments of swipe.
type SwipeArgs struct {
	From       *Point `json:"from" required:"true"`
	To         *Point `json:"to" required:"true"`
	DurationMS int    `json:"duration_ms" default:"300" min:"50" max:"5000"`
	ScreenArgs
}

// OpenURLArgs are the arguments of open_url.
type OpenURLArgs struct {
	URL string `json:"url" required:"true" min:"1" max:"8192" log:"url" doc:"With its scheme, such as https://app.example or myapp://cart."`
	ScreenArgs
}

var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:`)

// Validate implements Validator.
func (a *OpenURLArgs) Validate() error {
	switch a.URL = strings.TrimSpace(a.URL); {
	case !schemePattern.MatchString(a.URL):
		return FieldError("url", "must start with a scheme, such as https:")
	case strings.ContainsFunc(a.URL, unicode.IsControl):
		return FieldError("url", "must not hold control characters")
	}
	return nil
}

// ArgvArgs are the arguments of shell and spawn, whose data is an ExecData.
type ArgvArgs struct {
	Argv     []string `json:"argv" required:"true" min:"1" max:"4096" log:"command" doc:"A program and its arguments, each passed as it is."`
	TimeoutS float64  `json:"timeout_s" default:"60" min:"0.01" max:"3600" doc:"Seconds until it is ended."`
	ScreenArgs
}

// Validate implements Validator.
func (a *ArgvArgs) Validate() error { return (&ExecArgs{Argv: a.Argv}).Validate() }

func (a *ArgvArgs) summarize(row map[string]any) { (&ExecArgs{Argv: a.Argv}).summarize(row) }
