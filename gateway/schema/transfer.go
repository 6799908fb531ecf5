package schema

import (
	"time"

	"github.com/rigs/rigs/shim/rig"
)

// Dropped answers a drop.
type Dropped struct {
	Files    []DroppedFile `json:"files"`
	Delivery rig.Delivery  `json:"delivery"`
	// Note says why the files are only in the folder, if more was tried.
	Note string `json:"note,omitempty"`
}

// DroppedFile is a file under the name that it got.
type DroppedFile struct {
	Name      string `json:"name"`
	GuestPath string `json:"guest_path"`
	Size      int64  `json:"size"`
}

// Consent is a person's answer for one direction of the clipboard.
type Consent string

// The consents. ToRig takes the first two, and FromRig the others.
const (
	Allow      Consent = "allow"
	Deny       Consent = "deny"
	Ask        Consent = "ask"
	TenMinutes Consent = "ten_minutes"
	Always     Consent = "always"
)

// ClipboardChange changes the directions given.
type ClipboardChange struct {
	ToRig   Consent `json:"to_rig,omitempty" enum:"allow deny"`
	FromRig Consent `json:"from_rig,omitempty" enum:"ask ten_minutes always"`
}

// ClipboardPermission is what one person lets cross, on every rig.
type ClipboardPermission struct {
	ToRig   Consent `json:"to_rig"`
	FromRig Consent `json:"from_rig"`
	// FromRigUntil is when TenMinutes turns back to Ask.
	FromRigUntil time.Time `json:"from_rig_until,omitzero"`
}
