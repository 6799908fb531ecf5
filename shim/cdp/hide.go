package cdp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	maxDigestBytes = 8 << 20
	maxUnseen      = 100_000
	maxRequestID   = 128
)

var (
	errWithheld   = rig.Errorf(rig.ControlHeld, "the answer came while a person had private control, and was dropped")
	errMissedMuch = rig.Errorf(rig.ControlHeld, "too much changed under private control; connect again")
)

// Hide keeps everything that the browser says from the script.
func (r *Relay) Hide() {
	r.mu.Change(func() { r.missed, r.barrier = cmp.Or(r.missed, new(digest)), 0 })
}

// Reveal ends the hiding, once all that the browser has said so far is read.
func (r *Relay) Reveal() {
	var barrier Command
	r.mu.Change(func() {
		barrier = r.ownLocked("", "Browser.getVersion", nil)
		r.barrier = barrier.ID
	})
	_ = r.write(barrier) // Next tells of a failure.
}

func (r *Relay) passBarrierLocked(id int) {
	if id == r.barrier && r.missed != nil {
		for _, e := range r.missed.entries {
			r.outbox = append(r.outbox, e.data)
		}
		r.missed = nil
	}
}

func (r *Relay) withholdLocked(m message) error {
	if id := m.Params.Request; id != "" && len(id) <= maxRequestID && strings.HasPrefix(m.Method, "Network.") {
		r.unseen[id] = true
	}
	if m.Method == "" {
		if err := engine.Unmarshal(m.data, &m); err != nil {
			return fmt.Errorf("read the browser's answer: %w", err)
		}
		r.missed.entries = append(r.missed.entries, entry{data: Command{ID: m.ID, Session: m.Session}.Refusal(errWithheld)})
	} else if !r.missed.add(m) {
		m.data = nil
	}
	if len(r.unseen) > maxUnseen || m.data != nil && r.missed.full() {
		return errMissedMuch
	}
	return nil
}

// digest is what a script needs to find the tabs, frames and JavaScript worlds
// as they are now. It forgets whatever has come and gone.
type digest struct{ entries []entry }

type entry struct {
	session, method string
	// subject is a session, a target, a frame or a world, and detail a stage of loading.
	subject, detail string
	data            []byte
}

func (d *digest) full() bool {
	size := 0
	for _, e := range d.entries {
		size += len(e.data)
	}
	return len(d.entries) > maxTracked || size > maxDigestBytes
}

// forget reports whether there was such an entry.
func (d *digest) forget(matches func(entry) bool) bool {
	before := len(d.entries)
	d.entries = slices.DeleteFunc(d.entries, matches)
	return len(d.entries) < before
}

// add reports whether it has kept the event.
func (d *digest) add(m message) bool {
	p := m.Params
	next := entry{session: m.Session, method: m.Method, data: m.data, subject: cmp.Or(p.FrameID, p.Frame.ID, p.Target.ID, p.TargetID)}
	// about matches earlier events of the same subject, whose method has a prefix.
	about := func(prefix string) func(entry) bool {
		return func(e entry) bool {
			return e.session == next.session && e.subject == next.subject && strings.HasPrefix(e.method, prefix)
		}
	}
	within := func(session, prefix string) func(entry) bool {
		return func(e entry) bool { return e.session == session && strings.HasPrefix(e.method, prefix) }
	}
	unknown := false
	switch m.Method {
	case "Target.attachedToTarget":
		next.subject = p.child()
	case "Target.detachedFromTarget":
		next.subject = p.child()
		d.forget(within(next.subject, ""))
		unknown = d.forget(about("Target.attachedToTarget"))
	case "Target.targetDestroyed":
		unknown = d.forget(about("Target.targetCreated"))
		d.forget(about("Target."))
	case "Page.frameDetached":
		if string(p.Reason) != `"swap"` { // A swapped frame lives on in another process.
			unknown = d.forget(about("Page.frameAttached"))
			d.forget(about("Page."))
		}
	case "Page.frameNavigated":
		if p.Frame.Parent == "" {
			d.forget(func(e entry) bool { return within(m.Session, "Page.")(e) && e.method != "Page.frameDetached" })
		}
		d.forget(about("Page.lifecycleEvent"))
		d.forget(about("Page.navigatedWithinDocument"))
	case "Page.lifecycleEvent":
		next.detail = string(p.Name)
	case "Runtime.executionContextsCleared":
		d.forget(within(m.Session, "Runtime."))
	case "Runtime.executionContextCreated":
		var world struct {
			ID int `json:"id"`
		}
		_ = engine.Unmarshal(p.Context, &world) // It stays 0 if the browser lied.
		next.subject = fmt.Sprint(world.ID)
	case "Runtime.executionContextDestroyed":
		next.subject = fmt.Sprint(p.ContextID)
		unknown = d.forget(about("Runtime.executionContextCreated"))
	case "Target.targetCreated", "Target.targetInfoChanged", "Inspector.targetCrashed", "Page.frameAttached",
		"Page.navigatedWithinDocument", "Page.frameStoppedLoading", "Page.domContentEventFired", "Page.loadEventFired":
	default:
		return false
	}
	if !unknown {
		d.forget(func(e entry) bool { return about(next.method)(e) && e.detail == next.detail })
		d.entries = append(d.entries, next)
	}
	return !unknown
}
