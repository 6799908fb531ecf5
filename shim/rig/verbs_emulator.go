package rig

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var androidVerbs = []*Verb{
	mutation[AndroidKeyArgs](Mobile, "key", "Press a button or a key."),
	mutation[InstallArgs](Mobile, "install_apk", "Install an APK, replacing the app if it is there."),
	mutation[StartPackageArgs](Mobile, "start_app", "Start an app."),
	mutation[PackageArgs](Mobile, "stop_app", "Force an app to stop."),
	mutation[PackageArgs](Mobile, "clear_app_data", "Delete all of an app's data."),
	mutation[PackageArgs](Mobile, "uninstall_app", "Remove an app."),
	mutation[ArgvArgs](Mobile, "shell", "Run a program inside Android and return its exit code and output.").gives(ExecData{}),
}

// androidKeys are the keys that have plain names.
var androidKeys = map[string]string{
	"back": "KEYCODE_BACK", "home": "KEYCODE_HOME", "recents": "KEYCODE_APP_SWITCH",
	"enter": "KEYCODE_ENTER", "delete": "KEYCODE_FORWARD_DEL", "backspace": "KEYCODE_DEL",
	"tab": "KEYCODE_TAB", "escape": "KEYCODE_ESCAPE", "search": "KEYCODE_SEARCH", "menu": "KEYCODE_MENU",
	"volume_up": "KEYCODE_VOLUME_UP", "volume_down": "KEYCODE_VOLUME_DOWN", "power": "KEYCODE_POWER",
}

var (
	keycodePattern  = regexp.MustCompile(`^KEYCODE_[A-Z0-9_]+$`)
	packagePattern  = regexp.MustCompile(`^[A-Za-z]\w*(\.[A-Za-z]\w*)*$`)
	activityPattern = regexp.MustCompile(`^[\pL\pN_.$]+$`)
)

// AndroidKeyArgs are the arguments of Android's key.
type AndroidKeyArgs struct {
	Key string `json:"key" required:"true" min:"1" max:"64" doc:"back, home, recents, enter, delete, backspace, tab, escape, search, menu, volume_up, volume_down, power, or any KEYCODE_ name."`
	ScreenArgs
}

// Keycode gives Android's name for the key.
func (a *AndroidKeyArgs) Keycode() string {
	key := strings.TrimSpace(a.Key)
	if code, named := androidKeys[strings.ToLower(key)]; named {
		return code
	}
	return strings.ToUpper(key)
}

// Validate implements Validator.
func (a *AndroidKeyArgs) Validate() error {
	if !keycodePattern.MatchString(a.Keycode()) {
		return FieldError("key", "must be one of %s, or a name such as KEYCODE_DPAD_UP, not %s",
			strings.Join(slices.Sorted(maps.Keys(androidKeys)), ", "), quote(a.Key))
	}
	return nil
}

// summarize keeps only plain names, since keycodes can spell a password.
func (a *AndroidKeyArgs) summarize(row map[string]any) {
	for name, code := range androidKeys {
		if code == a.Keycode() {
			row["key"] = name
		}
	}
}

// PackageArgs name an Android app.
type PackageArgs struct {
	Package string `json:"package" required:"true" min:"1" max:"255" log:"plain" doc:"Such as com.example.app."`
	ScreenArgs
}

// Validate implements Validator.
func (a *PackageArgs) Validate() error {
	if a.Package = strings.TrimSpace(a.Package); !packagePattern.MatchString(a.Package) {
		return FieldError("package", "must be a package name such as com.example.app, not %s", quote(a.Package))
	}
	return nil
}

// StartPackageArgs are the arguments of Android's start_app.
type StartPackageArgs struct {
	PackageArgs
	Activity string `json:"activity,omitempty" max:"512" log:"plain" doc:"Such as .MainActivity; the launcher's by default."`
}

// Validate implements Validator.
func (a *StartPackageArgs) Validate() error {
	if err := a.PackageArgs.Validate(); err != nil {
		return err
	}
	a.Activity = strings.TrimPrefix(strings.TrimSpace(a.Activity), a.Package+"/")
	if a.Activity != "" && !activityPattern.MatchString(a.Activity) {
		return FieldError("activity", "must be a class name such as .MainActivity, not %s", quote(a.Activity))
	}
	return nil
}
