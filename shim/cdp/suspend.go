package cdp

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rigs/rigs/shim/rig"
)

// inputLimit is how long a takeover waits for a page to handle a script's input.
// One that has opened a dialog does not answer.
const inputLimit = 5 * time.Second

// debt is something that waits for a script: a new tab, a request, or a key or
// button that is down.
type debt struct{ session, kind, name string }

// Resume lets commands through.
func (r *Relay) Resume() { r.mu.Change(func() { r.suspended = false }) }

// Suspend holds commands back, and returns once the script holds nothing up.
// Until Resume, the relay answers in its place whatever would stall a page.
func (r *Relay) Suspend() {
	r.mu.Change(func() { r.suspended = true })
	ctx, cancel := context.WithTimeout(r.life, inputLimit)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		r.mu.Change(func() {
			if r.sending {
				r.end(rig.Errorf(rig.ControlHeld, "a person took control while the browser was not reading"))
			}
		})
	})()
	var owed []Command
	_ = r.when(r.life, func() bool {
		if r.sending {
			return false
		}
		owed = slices.Collect(maps.Values(r.owed))
		clear(r.owed)
		for _, c := range owed {
			if isInput(c) {
				r.inputs[c.ID] = c.Session
			}
		}
		return true
	})
	if r.write(owed...) == nil {
		_ = r.when(ctx, func() bool { return len(r.inputs) == 0 })
	}
}

func (r *Relay) oweLocked(d debt, method string, params object) {
	if len(r.owed) < maxTracked {
		r.owed[d] = r.ownLocked(d.session, method, params)
	}
}

func (r *Relay) noteDebtLocked(c Command, p intent) {
	const maxNameBytes = 64
	if len(p.Key)+len(p.Code)+len(p.Button) > maxNameBytes {
		return
	}
	key, button := debt{c.Session, "key", p.Code + " " + p.Key}, debt{c.Session, "button", p.Button}
	switch c.Method + " " + p.Type {
	case "Runtime.runIfWaitingForDebugger ":
		delete(r.owed, debt{c.Session, "start", ""})
	case "Fetch.continueRequest ", "Fetch.continueResponse ", "Fetch.continueWithAuth ", "Fetch.failRequest ", "Fetch.fulfillRequest ":
		delete(r.owed, debt{c.Session, "request", p.Request})
	case "Input.dispatchKeyEvent keyDown", "Input.dispatchKeyEvent rawKeyDown":
		r.oweLocked(key, c.Method, object{"type": "keyUp", "key": p.Key, "code": p.Code})
	case "Input.dispatchKeyEvent keyUp":
		delete(r.owed, key)
	case "Input.dispatchMouseEvent mousePressed":
		r.oweLocked(button, c.Method, object{"type": "mouseReleased", "button": p.Button, "x": p.X, "y": p.Y})
	case "Input.dispatchMouseEvent mouseReleased":
		delete(r.owed, button)
	}
}

// standInLocked gives the answer to an event that waits for one, if the script
// is suspended, and reports whether the script should still have the event.
func (r *Relay) standInLocked(m message) (replies []Command, passes bool) {
	var method string
	var params object
	p := m.Params
	d := debt{m.Session, "request", p.Request}
	switch m.Method {
	case "Target.attachedToTarget":
		if !p.Waiting {
			return nil, true
		}
		d, method, passes = debt{p.child(), "start", ""}, "Runtime.runIfWaitingForDebugger", true
	case "Fetch.requestPaused":
		method, params = "Fetch.continueRequest", object{"requestId": p.Request}
	case "Fetch.authRequired":
		method, params = "Fetch.continueWithAuth", object{"requestId": p.Request, "authChallengeResponse": object{"response": "CancelAuth"}}
	case "Page.screencastFrame":
		if r.missed != nil {
			replies = append(replies, r.ownLocked(m.Session, "Page.screencastFrameAck", object{"sessionId": p.Session}))
		}
		return replies, true
	case "Page.javascriptDialogOpening", "Page.fileChooserOpened":
		return nil, !r.suspended // It is the person's to answer.
	default:
		return nil, true
	}
	if r.suspended || r.missed != nil {
		return []Command{r.ownLocked(d.session, method, params)}, passes
	}
	r.oweLocked(d, method, params)
	return nil, true
}
