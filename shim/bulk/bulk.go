// Package bulk bounds the large answers that a shim holds for one rig. Each has
// a limit of its own, but a rig runs hundreds of actions at once.
//
// An action carries a ticket in its context, which counts as its largest answer
// until the action leaves. A context with no ticket is not counted.
package bulk

import (
	"context"
	"io"
	"sync"

	"github.com/rigs/rigs/shim/rig"
)

const (
	// Small is the largest answer that needs no room.
	Small = 64 << 10
	// Capacity is the room for answers that can wait in the guest. It is small
	// since one byte can take six in JSON.
	Capacity = 24 << 20
	// maxClaimed is the room for answers that have already arrived.
	maxClaimed = 192 << 20
)

// ErrFull refuses an answer that cannot wait. It is no rig.RateLimited, which
// would say that the action had not run.
var ErrFull = rig.Errorf(rig.ActionFailed, "the rig's other actions hold too many large answers, so this one's was dropped; run fewer at once")

// Room is one rig's. The zero value is empty.
type Room struct {
	mu   sync.Mutex // guards the rest, and every ticket
	held int
	// freed, if set, is closed when held falls.
	freed chan struct{}
}

type ticket struct {
	room *Room
	size int
	left bool
}

type ticketKey struct{}

// Enter gives ctx a ticket, until leave is called.
func (r *Room) Enter(ctx context.Context) (_ context.Context, leave func()) {
	t := &ticket{room: r}
	return context.WithValue(ctx, ticketKey{}, t), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.held -= t.size; t.size > 0 && r.freed != nil {
			close(r.freed)
			r.freed = nil
		}
		t.size, t.left = 0, true
	}
}

// Await waits for room for an answer that is yet to be read. An action that has
// room already and needs more gets ErrFull, since two such could wait for ever.
func Await(ctx context.Context, size int) error {
	for {
		freed, holding := take(ctx, size, Capacity)
		if freed == nil {
			return nil
		} else if holding {
			return ErrFull
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Claim takes room for an answer that has been read, or gives ErrFull.
func Claim(ctx context.Context, size int) error {
	if freed, _ := take(ctx, size, maxClaimed); freed != nil {
		return ErrFull
	}
	return nil
}

// take gives nil if there was room, or else when to try again.
func take(ctx context.Context, size, capacity int) (freed <-chan struct{}, holding bool) {
	if size <= Small {
		return nil, false
	}
	t, ok := ctx.Value(ticketKey{}).(*ticket)
	if !ok {
		return nil, false
	}
	r := t.room
	r.mu.Lock()
	defer r.mu.Unlock()
	switch others := r.held - t.size; {
	case t.left || size <= t.size:
	case others == 0 || others+size <= capacity:
		r.held, t.size = others+size, size
	default:
		if r.freed == nil {
			r.freed = make(chan struct{})
		}
		return r.freed, t.size > 0
	}
	return nil, false
}

// Writer passes on an answer of unknown size. Once that is no longer Small, it
// waits for room for the most that it can be.
func Writer(ctx context.Context, to io.Writer, most int) io.Writer {
	return &writer{ctx: ctx, to: to, most: most}
}

type writer struct {
	ctx           context.Context
	to            io.Writer
	most, written int
}

func (w *writer) Write(data []byte) (int, error) {
	if w.written += len(data); w.written > Small {
		if err := Await(w.ctx, w.most); err != nil {
			return 0, err
		}
	}
	return w.to.Write(data)
}
