package live

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sound"
	"github.com/rigs/rigs/shim/view"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// A rig's row is written before its host hears of it.
	arrivalRetry = 100 * time.Millisecond
	arrivalTries = 100
	// askInterval spaces changes of what is wanted, each of which restarts a capture.
	askInterval = 100 * time.Millisecond
)

// room is one rig's live view in this gateway: one call to its shim, shared by
// every viewer. It never waits for a viewer; each takes what it lacks when it can.
type room struct {
	stop context.CancelFunc
	// asked is signalled when what viewers want may have changed.
	asked chan struct{}
	// partial is the start of a frame, and belongs to the call's goroutine.
	partial []byte

	mu      sync.Mutex // guards the rest, and every seat
	seats   map[*seat]struct{}
	update  link.Update
	canvas  view.Canvas
	feed    view.Scrollback
	fed     bool
	reel    sound.Reel
	failure error
	// page, cursor and mark are messages ready to send. Each mark is a new slice.
	page, cursor, mark []byte
}

// follow keeps the room up to date until the rig has ended, which is no error.
func (r *room) follow(ctx context.Context, hosts *fleet.Fleet, row store.Rig) error {
	for tries := 1; ; tries++ {
		err := hosts.Pursue(ctx, row, func(session *wire.Session) error { return r.watch(ctx, session, row) })
		if errors.Is(err, wire.ErrBroken) {
			return rig.Errorf(rig.Unavailable, "the link to the rig's host was lost; connect again")
		}
		if !rig.HasCode(err, rig.NotFound) || tries == arrivalTries {
			return err
		}
		if err := pace.Sleep(ctx, arrivalRetry); err != nil {
			return err
		}
		if row, err = hosts.Locate(ctx, row); err != nil {
			return err
		} else if row.Phase == rig.Provisioning {
			tries = 0 // It is waiting for capacity.
		}
	}
}

func (r *room) watch(ctx context.Context, session *wire.Session, row store.Rig) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Each host numbers its own scenes.
	r.mu.Lock()
	r.update.Scene, r.partial = -1, nil
	r.mu.Unlock()
	quality, _ := r.wanted()
	call, err := link.Watch.Open(ctx, session, link.WatchRequest{Ref: row.Ref(), Quality: quality})
	if err != nil {
		return err
	}
	go r.ask(ctx, call, quality)
	_, err = call.Wait(r.receive)
	return err
}

func (r *room) wanted() (best view.Quality, listening bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for s := range r.seats {
		if !s.paused {
			best = best.Best(s.quality)
		}
		listening = listening || s.listening
	}
	return best, listening
}

// ask tells the shim what viewers want. A send that fails also fails the call.
func (r *room) ask(ctx context.Context, call *wire.Call[wire.None], toldQuality view.Quality) {
	tell := func(channel wire.Channel, wish any) error {
		request, err := wire.Marshal(wish)
		if err == nil {
			err = call.Send(channel, request)
		}
		if err != nil {
			return err
		}
		return pace.Sleep(ctx, askInterval)
	}
	toldListening := false
	for err := error(nil); err == nil; {
		quality, listening := r.wanted()
		if quality == toldQuality && listening == toldListening {
			select {
			case <-r.asked:
			case <-ctx.Done():
				return
			}
		}
		if quality != toldQuality {
			toldQuality, err = quality, tell(wire.Data, quality)
		}
		if listening != toldListening && err == nil {
			toldListening, err = listening, tell(link.Sound, listening)
		}
	}
}

func (r *room) receive(channel wire.Channel, data []byte) (err error) {
	if channel == link.FramePart {
		if r.partial = append(r.partial, data...); len(r.partial) > view.MaxFrameBytes {
			return errors.New("the rig's host sent too large a frame")
		}
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch channel {
	case link.Updates:
		err = r.updateLocked(data)
	case link.FrameEnd:
		if r.partial != nil {
			data, r.partial = append(r.partial, data...), nil
		}
		err = r.canvas.Paint(data)
	case link.Feed:
		r.feed.Add(data)
		r.fed = true
	case link.Sound:
		r.reel.Add(data)
	}
	for s := range r.seats {
		if s.wants(channel) {
			pace.Signal(s.wake)
		}
	}
	return err
}

func (r *room) updateLocked(data []byte) (err error) {
	var update link.Update
	if err := wire.Unmarshal(data, &update); err != nil {
		return fmt.Errorf("decode update: %w", err)
	}
	if update.Scene != r.update.Scene {
		r.canvas.Clear()
		r.reel.Clear()
		r.page, r.cursor, r.mark = nil, nil, nil
	}
	r.update = update
	if update.Page != nil {
		r.page, err = encode(schema.StreamPage{Type: schema.StreamTypePage, Page: *update.Page})
	}
	if update.Cursor != nil && err == nil {
		r.cursor, err = encode(schema.StreamCursor{Type: schema.StreamTypeCursor, Cursor: *update.Cursor})
	}
	if update.Mark != nil && err == nil {
		r.mark, err = encode(schema.StreamActed{Type: schema.StreamTypeActed, Mark: *update.Mark})
	}
	for s := range r.seats {
		s.outdated, s.copied = true, s.copied || update.Copied && s.controlsLocked()
	}
	return err
}

func (r *room) fail(failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = failure
	for s := range r.seats {
		pace.Signal(s.wake)
	}
}
