package rig

import "time"

// ControlRequest is a standing call for a person to take control.
type ControlRequest struct {
	Reason string `json:"reason"`
	// By is the principal who asked.
	By        string    `json:"by"`
	At        time.Time `json:"at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// ControlChange says how a rig's control came to be as it is.
type ControlChange string

// The changes.
const (
	// Taken is also the change when a holder turns privacy on or off.
	Taken      ControlChange = "taken"
	HandedBack ControlChange = "handed_back"
	Forced     ControlChange = "forced"
	Lapsed     ControlChange = "lapsed"
)

// Access is what a call does to a rig, which decides whether control bars it.
type Access string

// The kinds of access.
const (
	// Mutate is for the holder alone.
	Mutate Access = "mutate"
	// Observe is for anyone, unless control is private.
	Observe Access = "observe"
	// Unfenced neither changes nor shows the machine, and is never barred.
	Unfenced Access = "unfenced"
)

// Access gives what the action does to its rig.
func (a Action) Access() Access {
	if _, waits := a.Args.(*WaitForControlArgs); waits {
		return Unfenced
	}
	if a.Verb.Observation {
		return Observe
	}
	return Mutate
}
