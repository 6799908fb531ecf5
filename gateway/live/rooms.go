package live

import (
	"context"
	"sync"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

const maxViewers = 256

var errRoomFull = rig.Errorf(rig.RateLimited, "this rig already has %d viewers on this gateway", maxViewers)

// rooms holds a room for each rig that has viewers here.
type rooms struct {
	mu    sync.Mutex // held before any room's
	byRig map[link.Ref]*room
}

func (all *rooms) full(ref link.Ref) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	r := all.byRig[ref]
	// Seats come and go under both locks, so either serves to count them.
	return r != nil && len(r.seats) >= maxViewers
}

// join seats a viewer in its rig's room, which lasts until ctx ends at most.
func (l *Lanes) join(ctx context.Context, s *seat) error {
	all, row := &l.rooms, s.row
	all.mu.Lock()
	defer all.mu.Unlock()
	r := all.byRig[row.Ref()]
	if r == nil {
		r = l.openRoomLocked(ctx, row)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.seats) >= maxViewers {
		return errRoomFull
	}
	r.seats[s], s.room, s.mark = struct{}{}, r, r.mark
	pace.Signal(r.asked)
	return nil
}

func (l *Lanes) openRoomLocked(ctx context.Context, row store.Rig) *room {
	all := &l.rooms
	ctx, stop := context.WithCancel(ctx)
	r := &room{stop: stop, asked: make(chan struct{}, 1), seats: map[*seat]struct{}{}, update: link.Update{Status: statusOf(row)}}
	if all.byRig == nil {
		all.byRig = map[link.Ref]*room{}
	}
	all.byRig[row.Ref()] = r
	go func() {
		if err := r.follow(ctx, l.Fleet, row); err != nil {
			all.mu.Lock()
			defer all.mu.Unlock()
			all.closeLocked(row.Ref(), r)
			r.fail(err)
		}
	}()
	return r
}

func (all *rooms) leave(s *seat) {
	all.mu.Lock()
	defer all.mu.Unlock()
	r := s.room
	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.seats, s); len(r.seats) == 0 {
		all.closeLocked(s.ref, r)
	}
	pace.Signal(r.asked)
}

func (all *rooms) closeLocked(ref link.Ref, r *room) {
	if r.stop(); all.byRig[ref] == r {
		delete(all.byRig, ref)
	}
}

func statusOf(row store.Rig) link.Status {
	return link.Status{Phase: row.Phase, Detail: row.Detail, CloseReason: row.CloseReason}
}
