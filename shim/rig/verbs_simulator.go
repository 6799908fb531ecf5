package rig

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var iosVerbs = []*Verb{
	mutation[IOSKeyArgs](IOS, "key", "Press a key, with any modifiers."),
	mutation[ButtonArgs](IOS, "home", "Go to the home screen."),
	mutation[ButtonArgs](IOS, "lock", "Lock the screen."),
	mutation[ButtonArgs](IOS, "unlock", "Unlock the screen."),
	mutation[InstallArgs](IOS, "install_app", "Install a .app folder built for the simulator, replacing the app if it is there."),
	mutation[BundleArgs](IOS, "start_app", "Start an app, or bring it to the front."),
	mutation[BundleArgs](IOS, "stop_app", "End an app."),
	mutation[BundleArgs](IOS, "uninstall_app", "Remove an app and its data."),
	mutation[ArgvArgs](IOS, "spawn", "Run a program in the simulator and return its exit code and output. The host's operator must allow this.").gives(ExecData{}),
}

// HostAccessError refuses code of a caller's choosing, which no simulator contains.
func HostAccessError(what string) *Error {
	return Errorf(Forbidden, "%s would run with the files of the Mac's user, so the operator must first start the host with --ios-host-access", what)
}

var iosKeys = []string{"Enter", "Backspace", "Tab", "Escape", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"}

// IOSKeyArgs are the arguments of iOS's key.
type IOSKeyArgs struct {
	Key       string   `json:"key" required:"true" min:"1" max:"64" doc:"enter, backspace, tab, escape, up, down, left, right, or one character."`
	Modifiers []string `json:"modifiers,omitempty" single:"true" max:"4" log:"plain" doc:"Keys to hold: command, control, option, shift."`
	ScreenArgs
}

// Validate implements Validator. It leaves the keys under their DOM names.
func (a *IOSKeyArgs) Validate() (err error) {
	held, key := splitChord(a.Key)
	if a.Key = domKey(strings.Replace(key, "arrow_", "arrow", 1)); utf8.RuneCountInString(a.Key) != 1 && !slices.Contains(iosKeys, a.Key) {
		return FieldError("key", "must be enter, backspace, tab, escape, up, down, left, right or one character; use type for text")
	}
	if a.Modifiers, err = domModifiers("modifiers", append(held, a.Modifiers...)); err != nil {
		return FieldError("modifiers", "must be among command, control, option and shift")
	}
	return nil
}

func (a *IOSKeyArgs) summarize(row map[string]any) { (&BrowserChord{Key: a.Key}).summarize(row) }

// ButtonArgs are the arguments of home, lock and unlock.
type ButtonArgs struct{ ScreenArgs }

// BundleArgs name an iOS app.
type BundleArgs struct {
	BundleID string `json:"bundle_id" required:"true" min:"1" max:"255" log:"plain" doc:"Such as com.apple.Preferences."`
	ScreenArgs
}

var bundlePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

// Validate implements Validator.
func (a *BundleArgs) Validate() error {
	if a.BundleID = strings.TrimSpace(a.BundleID); !bundlePattern.MatchString(a.BundleID) {
		return FieldError("bundle_id", "must be a bundle identifier such as com.apple.Preferences, not %s", quote(a.BundleID))
	}
	return nil
}
