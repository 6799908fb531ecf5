// Package device is what the shim needs from an emulator or a simulator of a
// phone. A device has no guest agent, no gate and no pack, and none is kept ready.
package device

import (
	"context"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
)

// Backend starts the devices of one kind.
type Backend interface {
	Name() string
	Kind() rig.Kind
	Isolation() rig.Isolation
	// Check says whether this host can run devices, and changes nothing. Its error
	// reads "cause; remedy".
	Check(ctx context.Context) error
	// Sweep removes what a shim that crashed left. It runs once, before any Boot.
	Sweep(ctx context.Context) error
	// Boot returns once the device takes verbs, and leaves nothing behind if it
	// fails. The device outlives ctx.
	Boot(ctx context.Context, spec Spec, progress func(step string)) (Device, error)
}

// Spec is the rig that a device is for.
type Spec struct {
	ID   string
	Size rig.Size
}

// Device is one running phone.
type Device interface {
	// Driver is closed by the shim, after Destroy.
	Driver() surface.Driver
	// Display is the screen's size at boot.
	Display() rig.Display
	// Ping asks an awake device for a sign of life, while actions may be running.
	Ping(ctx context.Context) error
	backend.Running
}
