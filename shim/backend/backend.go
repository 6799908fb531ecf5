// Package backend is what the shim needs from a hypervisor or container runtime.
package backend

import (
	"context"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

// Backend starts machines. Each runs the guest agent and has one Ethernet link.
type Backend interface {
	Name() string
	Isolation() rig.Isolation
	// Check proves that this host can run the backend. Its error says what to fix.
	Check(ctx context.Context, progress pack.Progress) error
	// Image makes what machines of one pack and size start from.
	Image(ctx context.Context, spec Spec, progress pack.Progress) (Image, error)
}

// Spec is a pack at a size.
type Spec struct {
	Pack pack.Pack
	Size rig.Size
}

// Image boots machines. The garbage collector closes whatever files it holds.
type Image interface {
	// Boot returns once the machine is starting, which is before its agent
	// answers. The machine outlives ctx.
	Boot(ctx context.Context) (Machine, error)
}

// Snapshotter is an Image whose machines can start from saved memory.
type Snapshotter interface {
	// Snapshot loads the cached snapshot. If there is none it boots a machine,
	// passes it to prepare, which must leave it paused, and saves that.
	Snapshot(ctx context.Context, prepare func(Machine) error, progress pack.Progress) (Snapshot, error)
}

// Snapshot restores clones. They are identical, random number generators included.
type Snapshot interface {
	// Restore returns a running machine, which outlives ctx.
	Restore(ctx context.Context) (Machine, error)
}

// Injector is a Machine that can have a keyboard and a tablet.
type Injector interface {
	// Inject sends events of one device, and does not wait for the guest to take them.
	Inject(ctx context.Context, events []guest.DeviceEvent) error
}

// Machine is one running guest. It dies with the process that started it.
type Machine interface {
	Link() egressdns.Link
	Running
}

// Running is what machines and phones have in common.
type Running interface {
	// Pause stops the guest's processors and keeps its memory.
	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
	// Memory gives the resident bytes that the machine costs its host, with
	// shared pages split between the sharers.
	Memory() (uint64, error)
	// Disk gives the bytes that the machine's writes take on its host.
	Disk() (uint64, error)
	// Done is closed once the machine has stopped, for whatever reason.
	Done() <-chan struct{}
	// Err says why, once Done is closed.
	Err() error
	// Destroy returns when the machine's processes and files are gone. It may be
	// called again.
	Destroy() error
}
