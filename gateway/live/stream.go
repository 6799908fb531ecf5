package live

import (
	"context"

	"github.com/coder/websocket"
	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sound"
	"github.com/rigs/rigs/shim/view"
)

var errWatchOnly = rig.Errorf(rig.Forbidden, "a watch link can only watch; input and control need a control link")

// stream is the dialect of /rig/stream/{id}.
type stream struct {
	*socket
	*seat
	rigs *rigs.Service
	kind rig.Kind
	// work outlasts the socket, so that what a person typed before leaving arrives.
	work context.Context
	// Urgent input ends what ordinary input may be waiting for.
	ordinary, urgent line
}

// line is input that runs in order.
type line struct {
	queue
	input *rigs.Input
}

// Stream answers a request for /rig/stream/{id}. The socket lasts until ctx
// ends, at most.
func (l *Lanes) Stream(ctx context.Context, request *fasthttp.RequestCtx, pass *Pass) error {
	pass.noteOrigin(request)
	row, err := l.Rigs.Get(ctx, pass.Caller, pass.rigID)
	if err != nil {
		return err
	}
	st := &stream{seat: newSeat(pass, row, view.DefaultQuality), rigs: l.Rigs, kind: row.Model().Kind, work: ctx}
	st.ordinary.input, st.urgent.input = l.Rigs.Input(pass.Caller, row), l.Rigs.Input(pass.Caller, row)
	return l.seat(ctx, request, st.seat, func(s *socket) dialect {
		st.socket = s
		return st
	})
}

func (st *stream) deliver(d *delivery) error {
	if d.state != nil {
		if err := st.sendJSON(d.state); err != nil {
			return err
		}
	}
	if d.copied {
		if err := st.sendJSON(schema.StreamCopied{Type: schema.StreamTypeCopied}); err != nil {
			return err
		}
	}
	if len(d.feed) > 0 {
		d.feed = append([]byte{view.KindFeed}, d.feed...)
	}
	if err := st.send(websocket.MessageText, d.page, d.cursor, d.mark); err != nil {
		return err
	}
	return st.send(websocket.MessageBinary, append(d.sound, d.frame, d.feed)...)
}

func (st *stream) hear(ctx context.Context, kind websocket.MessageType, data []byte) error {
	if kind != websocket.MessageText {
		return rig.Errorf(rig.Invalid, "send JSON in text messages")
	}
	switch string(data) {
	case schema.StreamAck:
		st.ack()
		return nil
	case schema.StreamHeard:
		st.heard()
		return nil
	}
	m, err := parseMessage(st.kind, data)
	if err == nil {
		err = st.obey(ctx, m)
	}
	st.refuse(m, err)
	return nil
}

// refuse tells the viewer of an error, if there is one.
func (st *stream) refuse(m message, err error) {
	if err != nil {
		failure := rig.AsError(err, rig.Unavailable)
		// The reader notices a socket that is gone.
		_ = st.sendJSON(schema.StreamError{Type: schema.StreamTypeError, Request: m.name, Code: failure.Code, Detail: failure.Detail, Field: failure.Field})
	}
}

func (st *stream) obey(ctx context.Context, m message) error {
	switch body := m.body.(type) {
	case *rig.Action:
		switch body.Args.(type) {
		case *rig.StopLoadingArgs, *rig.DialogArgs:
			return st.enqueue(&st.urgent, m)
		}
		return st.enqueue(&st.ordinary, m)
	case *schema.StreamView:
		st.change(func() { st.quality = body.Quality })
		return nil
	case *schema.StreamRenew:
		err := st.pass.renew(ctx, body.Query)
		st.change(func() { st.confirm = st.confirm || err == nil })
		return err
	}
	switch m.name {
	case schema.StreamTypeAck:
		st.ack()
	case schema.StreamTypePause:
		st.change(func() { st.paused = true })
	case schema.StreamTypeResume:
		st.change(func() { st.paused = false })
	case schema.StreamTypeHeard:
		st.heard()
	case schema.StreamTypeUnmute:
		if !sound.Plays(st.kind) {
			return rig.Errorf(rig.Unsupported, "a %s rig has no sound", st.kind)
		}
		st.change(func() { st.listening, st.soundPlace = true, st.room.reel.End() })
	case schema.StreamTypeMute:
		st.change(func() { st.listening = false })
	default:
		return st.enqueue(&st.ordinary, m)
	}
	return nil
}

func (st *stream) enqueue(to *line, m message) error {
	if st.pass.lane != schema.LaneControl {
		return errWatchOnly
	}
	start, err := to.push(m)
	if start {
		go func() {
			for m, ok := to.pop(); ok; m, ok = to.pop() {
				st.refuse(m, st.run(to.input, m))
			}
		}()
	}
	return err
}

func (st *stream) run(input *rigs.Input, m message) (err error) {
	ctx, caller, id := st.work, st.pass.Caller, st.pass.rigID
	var row store.Rig
	switch body := m.body.(type) {
	case *rig.Action:
		if err = st.requireControl(ctx); err == nil {
			_, err = input.Do(ctx, *body)
		}
		return err
	case *schema.StreamTake:
		row, err = st.rigs.TakeControl(ctx, caller, id, body.TakeRequest)
	default:
		row, err = st.rigs.ReleaseControl(ctx, caller, id)
	}
	if row.PrivateNote != "" {
		err = st.sendJSON(schema.StreamNote{Type: schema.StreamTypeNote, Text: row.PrivateNote})
	}
	if err == nil {
		st.change(func() {
			st.learnLocked(row)
			st.confirm = true
		})
	}
	return err
}

// requireControl reads the row before it refuses, since news of a takeover made
// elsewhere may still be on its way.
func (st *stream) requireControl(ctx context.Context) error {
	if st.controls() {
		return nil
	}
	row, err := st.rigs.Get(ctx, st.pass.Caller, st.pass.rigID)
	switch {
	case err != nil:
		return err
	case row.Control.Holder == st.actor:
		return nil
	case row.Control.Holder != "":
		return rig.Errorf(rig.ControlHeld, "%s holds control of this rig", row.Control.Name)
	}
	return rig.Errorf(rig.Forbidden, "take control before sending input")
}
