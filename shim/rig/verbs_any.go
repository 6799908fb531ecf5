package rig

import (
	"strings"
	"time"
)

// MaxCopyBytes is the largest file that copy_file or a drop moves.
const MaxCopyBytes = 256 << 20

// withCommon adds the verbs that kinds share. A phone has no files to copy.
func withCommon(kind Kind, own []*Verb) []*Verb {
	if !kind.IsDevice() {
		own = append(own, mutation[CopyFileArgs](kind, "copy_file", "Copy a file into the drop folder of another rig of this conversation.").gives(CopyFileData{}))
	}
	return append(own,
		mutation[RequestControlArgs](kind, "request_control", "Ask a person to take control, as for a sign-in or a CAPTCHA."),
		observation[WaitForControlArgs](kind, "wait_for_control", "Wait until a person has taken control and handed it back.").gives(WaitForControlData{}),
	)
}

// checkScreen refuses, on a terminal, what the common verbs take for a screen.
func checkScreen(kind Kind, args any) error {
	screened, ok := args.(interface{ Screen() *ScreenArgs })
	if ok && kind == Terminal && *screened.Screen() != (ScreenArgs{}) {
		return FieldError("screenshot", "and coordinate_space need a screen, and a terminal has none")
	}
	return nil
}

// CopyFileArgs are the arguments of copy_file.
type CopyFileArgs struct {
	Path  string `json:"path" required:"true" min:"1" max:"4096" log:"plain" doc:"The file to copy. In a browser, a download or a dropped file."`
	ToRig string `json:"to_rig" required:"true" min:"1" max:"64" log:"plain" doc:"The id of the rig that gets it."`
	ScreenArgs
}

// Validate implements Validator.
func (a *CopyFileArgs) Validate() error {
	a.ToRig = strings.ToLower(strings.TrimSpace(a.ToRig))
	return checkSystemText("path", a.Path)
}

// CopyFileData is the data of copy_file.
type CopyFileData struct {
	ToRig string `json:"to_rig"`
	// Path is where the copy is, in that rig.
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// RequestControlArgs are the arguments of request_control.
type RequestControlArgs struct {
	Reason   string  `json:"reason" required:"true" min:"1" max:"1024" log:"plain" doc:"What the person should do."`
	TimeoutS float64 `json:"timeout_s" default:"900" min:"0.01" max:"28800" doc:"Seconds for which the request stands."`
	ScreenArgs
}

// WaitForControlArgs are the arguments of wait_for_control.
type WaitForControlArgs struct {
	TimeoutS float64 `json:"timeout_s" default:"300" min:"0" max:"3600" doc:"Seconds to wait."`
	ScreenArgs
}

// WaitForControlData is the data of wait_for_control.
type WaitForControlData struct {
	HandedBack bool `json:"handed_back"`
	TimedOut   bool `json:"timed_out"`
	// Change is how control came back.
	Change ControlChange `json:"change,omitzero"`
	// Controller is who holds control at a time-out.
	Controller string `json:"controller,omitzero"`
}

// Seconds gives the length of an argument such as timeout_s.
func Seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
