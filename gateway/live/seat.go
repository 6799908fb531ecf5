package live

import (
	"bytes"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/view"
	"github.com/rigs/rigs/shim/wire"
)

// How many frames and pieces of sound a viewer may leave unacknowledged. The
// network's own buffers would hold seconds of either.
const (
	frameWindow = 2
	soundWindow = 25
)

// seat is one viewer's place in a room: what it wants, may see and has been
// sent. It queues nothing, so a viewer that stops reading costs nothing.
type seat struct {
	room *room
	ref  link.Ref
	pass *Pass
	// actor is the viewer as a holder of control, which no watch link is.
	actor string
	wake  chan struct{}

	// The room's lock guards the rest.
	row     store.Rig
	quality view.Quality
	paused  bool
	unacked int
	// starved is set while a frame waits for an acknowledgement.
	starved bool
	// outdated says that the state or the page may have changed.
	outdated bool
	// copied is set until the viewer in control has heard of a copy in the rig.
	copied bool
	// confirm asks for the state even if it has not changed.
	confirm            bool
	state              schema.StreamState
	page, cursor, mark []byte
	version            int64
	place              view.Place

	listening bool
	// unheard counts the pieces that are not acknowledged.
	unheard    int
	soundPlace int64
}

func newSeat(pass *Pass, row store.Rig, quality view.Quality) *seat {
	s := &seat{ref: row.Ref(), pass: pass, row: row, quality: quality, wake: make(chan struct{}, 1), outdated: true}
	if pass.lane == schema.LaneControl {
		s.actor = pass.Caller.Actor()
	}
	return s
}

// delivery is what a viewer lacks, as of one moment. Viewers share its bytes.
type delivery struct {
	state                           *schema.StreamState
	page, cursor, mark, frame, feed []byte
	sound                           [][]byte
	copied                          bool
	failure                         error
}

func (d *delivery) ended() bool { return d.state != nil && d.state.Phase.Ended() }

// collect takes what the viewer lacks and may see.
func (s *seat) collect() (d delivery) {
	r := s.room
	r.mu.Lock()
	defer r.mu.Unlock()
	d.failure = r.failure
	// The shim tells of privacy in order with its frames, and the row does not.
	visible := r.update.PrivateTo == "" || r.update.PrivateTo == s.actor
	if s.outdated {
		s.outdated = false
		s.collectNewsLocked(&d, visible)
	}
	if visible && !s.paused {
		if s.unacked < frameWindow {
			if d.frame, s.version = r.canvas.Since(s.version); d.frame != nil {
				s.unacked++
			}
		} else {
			s.starved = true
		}
	}
	if visible && s.listening {
		d.sound = r.reel.Read(&s.soundPlace, soundWindow-s.unheard)
		s.unheard += len(d.sound)
	}
	if r.fed {
		d.feed = r.feed.Read(&s.place)
	}
	return d
}

func (s *seat) collectNewsLocked(d *delivery, visible bool) {
	r := s.room
	if state := s.stateLocked(); s.confirm || !sameState(state, s.state) {
		s.state, s.confirm, d.state = state, false, &state
	}
	if !visible {
		s.page, s.cursor = nil, nil
		return
	}
	if !bytes.Equal(s.page, r.page) {
		s.page, d.page = r.page, r.page
	}
	if !bytes.Equal(s.cursor, r.cursor) {
		s.cursor, d.cursor = r.cursor, r.cursor
	}
	d.copied, s.copied = s.copied, false
	if r.mark != nil && (s.mark == nil || &s.mark[0] != &r.mark[0]) {
		s.mark, d.mark = r.mark, r.mark
	}
}

func (s *seat) stateLocked() schema.StreamState {
	update, model := s.room.update, s.row.Model()
	if s.row.Phase.Ended() {
		update.Status = statusOf(s.row)
	}
	return schema.StreamState{
		Type: schema.StreamTypeState, Kind: model.Kind, Engine: model.Engine,
		Phase: update.Status.Phase, Detail: update.Status.Detail, CloseReason: update.Status.CloseReason,
		Lane: s.pass.lane, ExpiresAt: s.pass.expiry(),
		Controller: s.row.Controller, Controlling: s.controlsLocked(),
		Private: s.row.Private || update.PrivateTo != "", ControlRequest: s.row.ControlRequest, Recorded: s.row.Recorded,
	}
}

func sameState(a, b schema.StreamState) bool {
	pointsAlike := alike(a.Controller, b.Controller) && alike(a.ControlRequest, b.ControlRequest)
	a.Controller, a.ControlRequest = b.Controller, b.ControlRequest
	return pointsAlike && a == b
}

func alike[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

func (s *seat) controlsLocked() bool { return s.actor != "" && s.row.Control.Holder == s.actor }

func (s *seat) controls() bool {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	return s.controlsLocked()
}

// wants reports whether to wake the viewer for news on a channel. If its window
// of frames is full, its next acknowledgement does that.
func (s *seat) wants(channel wire.Channel) bool {
	switch channel {
	case link.FrameEnd:
		s.starved = s.unacked == frameWindow
		return !s.paused && !s.starved
	case link.Sound:
		return s.listening
	}
	return true
}

func (s *seat) heard() {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	s.unheard = max(0, s.unheard-1)
}

func (s *seat) ack() {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	if s.unacked = max(0, s.unacked-1); s.starved {
		s.starved = false
		pace.Signal(s.wake)
	}
}

// change alters the seat, and has the viewer and the shim told what follows.
func (s *seat) change(alter func()) {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	alter()
	s.outdated = true
	pace.Signal(s.wake)
	pace.Signal(s.room.asked)
}

// learnLocked takes a row, unless a newer one has overtaken it.
func (s *seat) learnLocked(row store.Rig) {
	if row.Control.Epoch >= s.row.Control.Epoch || row.Phase.Ended() {
		s.row = row
	}
}
