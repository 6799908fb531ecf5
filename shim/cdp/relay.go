package cdp

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// maxMessageBytes bounds an answer or an event.
	maxMessageBytes = 64 << 20
	// maxOutbox is how many messages wait for a script before the browser is left
	// unread, and so is outboxBytes.
	maxOutbox, outboxBytes = 64, 1 << 20
	// maxTracked bounds each thing that a relay remembers.
	maxTracked = 8192
	// maxInputs bounds the input that may be on its way when a takeover comes.
	maxInputs = 256
)

var errClosed = rig.Errorf(rig.ActionFailed, "the rig closed the connection; connect again")

// Tab is the tab in which a script works.
type Tab struct {
	ID string
	// Viewport is zero unless the script has set one.
	Viewport rig.Display
}

// Relay is one script's own connection to a browser. It starts suspended and
// hidden: see Resume and Reveal.
type Relay struct {
	conn *websocket.Conn
	// follow is told of a script's tab before its command is run there.
	follow func(context.Context, Tab)
	life   context.Context
	end    context.CancelCauseFunc

	mu     pace.Monitor // guards the rest
	outbox [][]byte
	// sessions are those that the script may use, and followed is the last that it worked in.
	sessions map[string]*Tab
	followed Tab
	lastID   int

	suspended bool
	// sending is set from when a command is let through until it is written.
	sending bool
	// inputs has the session of each input command that is not yet answered.
	inputs map[int]string
	// owed has the commands that free whatever the script is holding up.
	owed map[debt]Command

	// inits are in the order in which they run, and errands by their commands' ids.
	inits   []*initScript
	errands map[int]errand

	// missed is nil unless the script is hidden from the browser.
	missed *digest
	// barrier is the id of the command whose answer ends the hiding.
	barrier int
	// unseen has the requests made while hidden, whose bodies the browser keeps.
	unseen map[string]bool
}

// NewRelay takes over a connection to a browser's own endpoint.
func NewRelay(conn *websocket.Conn, follow func(context.Context, Tab)) *Relay {
	r := &Relay{
		conn: conn, follow: follow, sessions: map[string]*Tab{"": {}}, lastID: maxID,
		suspended: true, inputs: map[int]string{}, owed: map[debt]Command{}, missed: new(digest), unseen: map[string]bool{},
		errands: map[int]errand{},
	}
	r.life, r.end = context.WithCancelCause(context.Background())
	conn.SetReadLimit(maxMessageBytes)
	go func() {
		r.end(r.read())
		_ = conn.CloseNow()
	}()
	return r
}

// Close leaves the browser to undo what the script had set up.
func (r *Relay) Close() { r.end(errClosed) }

// when calls ready, under the lock, until it is true. It may then make changes.
func (r *Relay) when(ctx context.Context, ready func() bool) error {
	met := r.mu.Await(ctx, r.life.Done(), func() bool {
		done := ready()
		if done {
			r.mu.WakeLocked()
		}
		return done
	})
	if met {
		return nil
	}
	return cmp.Or(context.Cause(ctx), context.Cause(r.life))
}

func (r *Relay) hasRoomLocked() bool {
	size := 0
	for _, message := range r.outbox {
		size += len(message)
	}
	return len(r.outbox) < maxOutbox && size < outboxBytes
}

// Send passes on a vetted command, once the script is not suspended. Calls must not overlap.
func (r *Relay) Send(ctx context.Context, c Command) error {
	var refusal error
	var moved Tab
	p := glance(c)
	err := r.when(ctx, func() bool {
		if r.suspended || r.missed != nil {
			return false
		}
		if refusal = r.refuseLocked(c, p); refusal == nil {
			c, refusal = r.noteInitLocked(c)
		}
		if refusal == nil {
			r.sending, moved = true, r.noteCommandLocked(c, p)
		}
		return true
	})
	if err != nil {
		return err
	}
	if refusal != nil {
		return r.when(ctx, func() bool {
			room := r.hasRoomLocked()
			if room {
				r.outbox = append(r.outbox, c.Refusal(refusal))
			}
			return room
		})
	}
	defer r.mu.Change(func() { r.sending = false })
	if moved.ID != "" {
		r.follow(ctx, moved)
	}
	return r.write(c)
}

func (r *Relay) write(commands ...Command) error {
	for _, c := range commands {
		if err := r.conn.Write(r.life, websocket.MessageText, encode(c)); err != nil {
			r.end(fmt.Errorf("write to the browser: %w", err))
			return context.Cause(r.life)
		}
	}
	return nil
}

// Next gives the next message for the script.
func (r *Relay) Next(ctx context.Context) (message []byte, err error) {
	err = r.when(ctx, func() bool {
		if len(r.outbox) == 0 {
			return false
		}
		message, r.outbox[0], r.outbox = r.outbox[0], nil, r.outbox[1:]
		return true
	})
	return message, err
}

func (r *Relay) read() error {
	for {
		_, data, err := r.conn.Read(r.life)
		if errors.Is(err, websocket.ErrMessageTooBig) {
			return rig.Errorf(rig.TooLarge, "the browser sent a message of over %d MiB", maxMessageBytes>>20)
		} else if err != nil {
			return rig.Errorf(rig.ActionFailed, "the browser ended the connection")
		}
		m, err := parseMessage(data)
		if err != nil {
			return fmt.Errorf("read the browser's message: %w", err)
		}
		var replies []Command
		r.mu.Change(func() { replies, err = r.routeLocked(m) })
		if err == nil {
			err = r.write(replies...)
		}
		if err == nil {
			// A script that stops reading must not get private events kept for it.
			err = r.when(r.life, func() bool { return r.missed != nil || r.hasRoomLocked() })
		}
		if err != nil {
			return err
		}
	}
}
