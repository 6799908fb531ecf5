package cdp

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// message is an answer or an event from the browser.
type message struct {
	data    []byte
	ID      int    `json:"id"`
	Method  string `json:"method"`
	Session string `json:"sessionId"`
	Params  facts  `json:"params"`
}

// facts has the parameters that a relay heeds, of any command or event. Those
// that differ in type from one method to another are left undecoded.
type facts struct {
	Request string         `json:"requestId"`
	Session jsontext.Value `json:"sessionId"`
	Waiting bool           `json:"waitingForDebugger"`
	Target  struct {
		ID   string `json:"targetId"`
		Type string `json:"type"`
		URL  string `json:"url"`
	} `json:"targetInfo"`
	TargetID string `json:"targetId"`
	FrameID  string `json:"frameId"`
	Frame    struct {
		ID     string `json:"id"`
		Parent string `json:"parentId"`
	} `json:"frame"`
	ContextID int            `json:"executionContextId"`
	Context   jsontext.Value `json:"context"`
	Name      jsontext.Value `json:"name"`
	Reason    jsontext.Value `json:"reason"`
}

func (f facts) child() string { return string(bytes.Trim(f.Session, `"`)) }

// maxIDBytes bounds the ids of a message together, which a relay may remember.
const maxIDBytes = 512

var errLongIDs = rig.Errorf(rig.ActionFailed, "its ids are over %d bytes", maxIDBytes)

// answerPattern spares a large answer from being parsed.
var answerPattern = regexp.MustCompile(`^\{"id":(-?\d{1,10}),`)

func parseMessage(data []byte) (m message, err error) {
	m.data = data
	if match := answerPattern.FindSubmatch(data[:min(len(data), 32)]); match != nil {
		m.ID, err = strconv.Atoi(string(match[1]))
		return m, err
	}
	err = engine.Unmarshal(data, &m)
	if p := m.Params; len(m.Session)+len(p.Session)+len(p.Request)+len(p.Target.ID) > maxIDBytes {
		return message{}, errLongIDs
	}
	return m, err
}

// intent has the parameters that a relay heeds of a command.
type intent struct {
	Request string  `json:"requestId"`
	Type    string  `json:"type"`
	Key     string  `json:"key"`
	Code    string  `json:"code"`
	Button  string  `json:"button"`
	X       float64 `json:"x"`
	Y       float64 `json:"y"`
	rig.Display
}

func glance(c Command) (p intent) {
	switch domain, _, _ := strings.Cut(c.Method, "."); domain {
	case "Input", "Fetch", "Network", "Emulation":
		if engine.Unmarshal(c.Params, &p) != nil {
			// A stray field of another type must not hide this one.
			var only struct {
				Request string `json:"requestId"`
			}
			_ = engine.Unmarshal(c.Params, &only)
			p.Request = only.Request
		}
	}
	return p
}

func isInput(c Command) bool { return strings.HasPrefix(c.Method, "Input.") }

func (r *Relay) refuseLocked(c Command, p intent) error {
	_, repeated := r.inputs[c.ID]
	switch {
	case r.sessions[c.Session] == nil:
		return rig.Errorf(rig.NotFound, "Session with given id not found.")
	case r.unseen[p.Request]:
		return rig.Errorf(rig.Forbidden, "that request was made under private control")
	case repeated:
		return rig.FieldError("id", "is that of a command which is not yet answered")
	case isInput(c) && len(r.inputs) >= maxInputs:
		return rig.Errorf(rig.RateLimited, "%d input commands are not yet answered", maxInputs)
	}
	return nil
}

// noteCommandLocked gives the script's tab, if the command shows that it has changed.
func (r *Relay) noteCommandLocked(c Command, p intent) (moved Tab) {
	r.noteDebtLocked(c, p)
	tab := r.sessions[c.Session]
	works := isInput(c) && c.Method != "Input.setInterceptDrags"
	if works {
		r.inputs[c.ID] = c.Session
	}
	switch c.Method {
	case "Emulation.setDeviceMetricsOverride", "Emulation.clearDeviceMetricsOverride":
		tab.Viewport, works = p.Display, tab.ID == r.followed.ID
	case "Page.navigate", "Page.bringToFront", "Page.captureScreenshot":
		works = true
	}
	if !works || tab.ID == "" || *tab == r.followed {
		return Tab{}
	}
	r.followed = *tab
	return *tab
}

// ownPattern matches the addresses of the browser's own pages, which have its privileges.
var ownPattern = regexp.MustCompile(`^(chrome|chrome-untrusted|chrome-extension|devtools|file):`)

// routeLocked decides who gets a message, and gives the commands that answer it
// in the script's place.
func (r *Relay) routeLocked(m message) (replies []Command, err error) {
	switch p := m.Params; m.Method {
	case "":
		delete(r.inputs, m.ID)
		if m = r.finishErrandLocked(m); m.ID > maxID {
			r.passBarrierLocked(m.ID)
			return nil, nil
		}
	case "Target.attachedToTarget":
		if ownPattern.MatchString(p.Target.URL) || p.Target.Type == "browser_ui" || len(r.sessions) >= maxTracked {
			return []Command{r.ownLocked(p.child(), "Runtime.runIfWaitingForDebugger", nil)}, nil
		}
		r.sessions[p.child()] = new(Tab)
		if p.Target.Type == "page" {
			r.sessions[p.child()].ID = p.Target.ID
		}
	case "Target.detachedFromTarget":
		if gone := p.child(); gone != "" {
			delete(r.sessions, gone)
			maps.DeleteFunc(r.inputs, func(_ int, session string) bool { return session == gone })
			maps.DeleteFunc(r.owed, func(d debt, _ Command) bool { return d.session == gone })
			maps.DeleteFunc(r.errands, func(_ int, e errand) bool { return e.init.add.Session == gone })
			r.inits = slices.DeleteFunc(r.inits, func(s *initScript) bool { return s.add.Session == gone })
		}
	}
	replies, passes := r.standInLocked(m)
	if r.missed != nil {
		return replies, r.withholdLocked(m)
	}
	if passes {
		r.outbox = append(r.outbox, m.data)
	}
	return replies, nil
}

// ownLocked makes a command whose answer the script does not get.
func (r *Relay) ownLocked(session, method string, params object) Command {
	r.lastID = maxID + r.lastID%maxID + 1
	return Command{ID: r.lastID, Session: session, Method: method, Params: encode(params)}
}
