// Package surface is what the shim needs from each kind of rig. A surface
// knows its guest, and nothing about the backend that runs it.
package surface

import (
	"context"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// Surface makes the machines of one model.
type Surface interface {
	Recipe() pack.Recipe
	// Prepare runs once on a newly booted guest, before any snapshot is taken.
	// Whatever it starts, every clone inherits, secrets included.
	Prepare(ctx context.Context, g *guest.Client) error
	// Attach runs for each machine, once it has an identity of its own.
	Attach(ctx context.Context, m Machine) (Driver, error)
}

// Preloader is a Surface that reads files ahead of a snapshot, so that clones
// share them in memory. A machine that is booted for use skips this.
type Preloader interface {
	Preload(ctx context.Context, g *guest.Client) error
}

// Machine is what a Driver may use of its machine.
type Machine struct {
	Guest *guest.Client
	// Denied lists what the gate refused lately, newest first.
	Denied func() []rig.Denial
	// Inject is nil if the backend gives machines no input devices.
	Inject guest.Inject
}

// Driver runs verbs on one machine. Calls may overlap.
type Driver interface {
	// Warm runs while the machine waits in the pool, to take first-use costs
	// off the first action.
	Warm(ctx context.Context) error
	// Act gives a result without Seq and Action.
	Act(ctx context.Context, call Call) (rig.Result, error)
	Close() error
}

// Call is one action.
type Call struct {
	Action rig.Action
	// Env is what the rig was opened with.
	Env rig.Env
	// Output takes output as it is written. It is nil unless the caller streams.
	Output wire.Sink
	// Feed takes terminal bytes that tell onlookers of the action. It may be nil.
	Feed func(data []byte)
	// Live marks input from a live view. Nobody reads its result, so it should
	// return once the input is delivered.
	Live bool
	// App is the host's path of a checked copy of the app, while an install runs.
	App string
}

// Releaser is a Driver whose input can outlast an action.
type Releaser interface {
	// ReleaseInput lets go of held keys and buttons when control changes hands.
	ReleaseInput(ctx context.Context) error
}

// Forgetter is a Driver that keeps a record of what happens on its machine.
type Forgetter interface {
	// Forget drops that record when private control ends, before anyone else
	// can observe.
	Forget(ctx context.Context) error
}

// Purger is a Driver that can rid its machine of the code that callers have run.
type Purger interface {
	// Purge is called as private control begins. It reports whether there was any.
	Purge(ctx context.Context) (bool, error)
}
