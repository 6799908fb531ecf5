// Package hold bounds the large bodies and answers that a gateway holds for one
// workspace. Each has a limit of its own, but a caller can open many connections,
// and send or read slowly on all of them.
package hold

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/rigs/rigs/shim/rig"
)

const (
	// Capacity is each workspace's room.
	Capacity = 512 << 20
	// small is the largest size that needs no room, so a full workspace can still be managed.
	small = 64 << 10
)

var (
	// ErrFull refuses a request that has done nothing.
	ErrFull = rig.Errorf(rig.RateLimited, "the workspace's other requests hold %d MiB in this gateway; finish sending or reading them, and try again", Capacity>>20)
	// ErrDropped replaces the answer of an action that has run.
	ErrDropped = rig.Errorf(rig.ActionFailed, "the action ran, but its answer was dropped, since the workspace's other requests hold %d MiB in this gateway; finish sending or reading them", Capacity>>20)
)

// Rooms has a room for each workspace. The zero value is ready.
type Rooms struct{ byWorkspace sync.Map }

// Hold is the context of one request, and what it has taken of its workspace's room.
type Hold struct {
	context.Context
	rooms     *Rooms
	workspace string

	mu     sync.Mutex
	taken  int64
	closed bool
}

type key struct{}

// Enter gives a request its hold. Close it once the answer has been written.
func (r *Rooms) Enter(ctx context.Context, workspace string) *Hold {
	return &Hold{Context: ctx, rooms: r, workspace: workspace}
}

// Value implements context.Context.
func (h *Hold) Value(name any) any {
	if name == (key{}) {
		return h
	}
	return h.Context.Value(name)
}

func (h *Hold) room() *semaphore.Weighted {
	room, _ := h.rooms.byWorkspace.LoadOrStore(h.workspace, semaphore.NewWeighted(Capacity))
	return room.(*semaphore.Weighted)
}

// Close gives back all that was taken.
func (h *Hold) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.taken > 0 {
		h.room().Release(h.taken)
	}
	h.taken, h.closed = 0, true
	return nil
}

// Take reports whether there was room for size more bytes. A context with no hold is not counted.
func Take(ctx context.Context, size int) bool {
	if size <= small {
		return true
	}
	h, ok := ctx.Value(key{}).(*Hold)
	if !ok {
		return true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return true
	}
	if !h.room().TryAcquire(int64(size)) {
		return false
	}
	h.taken += int64(size)
	return true
}
