package chromium

import (
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	// maxRequests bounds a tab's unanswered requests that are followed.
	maxRequests  = 2048
	maxContexts  = 4096
	maxURLBytes  = 4096
	releaseEvery = 200
)

type targetInfo struct {
	ID    string `json:"targetId"`
	Type  string `json:"type"`
	URL   string `json:"url"`
	Title string `json:"title"`
}

// handle decodes an event's parameters for f.
func handle[T any](params jsontext.Value, f func(T)) {
	var decoded T
	if engine.Unmarshal(params, &decoded) == nil {
		f(decoded)
	}
}

func (b *browser) onEvent(event engine.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.sessions[event.Session]
	switch domain, _, _ := strings.Cut(event.Method, "."); {
	case event.Method == "Target.attachedToTarget":
		handle(event.Params, func(p attachment) { b.attached(s, p) })
	case event.Method == "Target.detachedFromTarget":
		handle(event.Params, func(p attachment) { b.detached(b.sessions[p.Session]) })
	case domain == "Browser":
		handle(event.Params, func(p downloadEvent) { b.onDownload(event.Method, p) })
	case s == nil:
		return
	case event.Method == "Page.screencastFrame":
		s.tab.onFrame(event.Params)
		return
	case event.Method == "Fetch.requestPaused":
		handle(event.Params, s.answerEmpty)
	case domain == "Network":
		s.tab.onNetwork(event)
	case domain == "Page":
		handle(event.Params, func(p pageEvent) { s.onPage(event.Method, p) })
	default:
		s.onRuntime(event)
	}
	b.mu.WakeLocked()
}

type attachment struct {
	Session string     `json:"sessionId"`
	Target  targetInfo `json:"targetInfo"`
}

// attached sets up a new tab or out-of-process frame, which waits until then.
func (b *browser) attached(parent *session, p attachment) {
	defer b.send(p.Session, "Runtime.runIfWaitingForDebugger", nil)
	// Parts of Chromium's own window pass for pages.
	if len(b.sessions) >= maxSessions || strings.HasPrefix(p.Target.URL, "chrome://") {
		return
	}
	s := &session{id: p.Session, target: p.Target.ID, contexts: map[contextKey]*world{}}
	b.sessions[s.id], b.targets[s.target] = s, s
	if parent != nil {
		s.tab = parent.tab
	} else {
		s.tab = &tab{browser: b, main: s, requests: map[string]*request{}}
		if s.tab.closing = p.Target.URL == b.scratchURL(); !s.tab.closing {
			b.Events.TabOpened(s.target)
		}
		b.send(s.id, "Emulation.setFocusEmulationEnabled", object{"enabled": true})
		b.send(s.id, "Input.setInterceptDrags", object{"enabled": true})
	}
	b.send(s.id, "Page.enable", nil)
	b.stirLocked(s)
	b.send(s.id, "Page.setInterceptFileChooserDialog", object{"enabled": true})
	b.send(s.id, "Runtime.enable", nil)
	b.send(s.id, "Runtime.setMaxCallStackSizeToCapture", object{"size": 0})
	b.send(s.id, "Log.enable", nil)
	b.send(s.id, "Network.enable", object{"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 1})
	b.send(s.id, "Target.setAutoAttach", autoAttach("iframe"))
}

func (b *browser) detached(s *session) {
	if s == nil {
		return
	}
	if s == s.tab.main {
		b.Events.TabClosed(s.target)
	}
	for _, other := range b.sessions {
		if other == s || other.tab.main == s {
			delete(b.sessions, other.id)
			if b.targets[other.target] == other {
				delete(b.targets, other.target)
			}
			b.socket.Abandon(other.id)
		}
	}
}

type downloadEvent struct {
	ID    string `json:"guid"`
	Name  string `json:"suggestedFilename"`
	State string `json:"state"`
	Frame string `json:"frameId"`
}

func (b *browser) onDownload(method string, p downloadEvent) {
	switch {
	case method == "Browser.downloadWillBegin":
		b.Events.DownloadStarted(p.ID, p.Name)
		if s := b.targets[p.Frame]; s != nil && s == s.tab.main && s.tab.load.phase == downloading {
			s.tab.load.phase = idle
		}
	case p.State == "completed":
		b.Events.DownloadEnded(p.ID, "")
	case p.State == "canceled":
		b.Events.DownloadEnded(p.ID, "interrupted")
	}
}

func (s *session) onRuntime(event engine.Event) {
	t := s.tab
	log := func(level, text string) { t.Events.Logged(t.main.target, engine.Message{Level: level, Text: text}) }
	switch event.Method {
	case "Runtime.executionContextCreated":
		handle(event.Params, s.contextCreated)
	case "Runtime.executionContextDestroyed":
		handle(event.Params, s.contextDestroyed)
	case "Runtime.executionContextsCleared":
		clear(s.contexts)
	case "Runtime.consoleAPICalled":
		handle(event.Params, func(p struct {
			Type string   `json:"type"`
			Args []remote `json:"args"`
		}) {
			words := make([]string, len(p.Args))
			for i, arg := range p.Args {
				words[i] = arg.String()
			}
			log(p.Type, strings.Join(words, " "))
			// Each logged object comes with a handle, which keeps it in the page's memory.
			if s.logged++; s.logged >= releaseEvery && (s.release == nil || s.release.Answered()) {
				s.logged, s.release = 0, t.send(s.id, "Runtime.releaseObjectGroup", object{"objectGroup": "console"})
			}
		})
	case "Runtime.exceptionThrown":
		handle(event.Params, func(p evaluation) { log("error", p.Thrown.String()) })
	case "Log.entryAdded":
		handle(event.Params, func(p struct {
			Entry engine.Message `json:"entry"`
		}) {
			if p.Entry.Level != "verbose" {
				log(p.Entry.Level, p.Entry.Text)
			}
		})
	case "Input.dragIntercepted":
		handle(event.Params, func(p struct {
			Data jsontext.Value `json:"data"`
		}) {
			t.dragged = p.Data
		})
	case "Inspector.targetCrashed":
		clear(s.contexts)
		if s == t.main && !t.reseeding {
			t.Events.Crashed(s.target)
		}
		t.reseeding = false
		t.socket.Abandon(s.id)
	}
}

// request is one that has not finished.
type request struct {
	engine.Request
	began time.Time
}

type response struct {
	Status int `json:"status"`
}

type networkEvent struct {
	ID      string `json:"requestId"`
	Type    string `json:"type"`
	Request struct {
		Method string `json:"method"`
		URL    string `json:"url"`
	} `json:"request"`
	Redirect *response `json:"redirectResponse"`
	Response response  `json:"response"`
	Error    string    `json:"errorText"`
	Blocked  string    `json:"blockedReason"`
}

func (t *tab) onNetwork(event engine.Event) {
	report := func(r *request, status int, failure string) {
		if r != nil && r.Status == 0 {
			r.Status, r.Failure = status, failure
			t.Events.Requested(t.main.target, r.Request)
		}
	}
	switch event.Method {
	case "Network.requestWillBeSent":
		handle(event.Params, func(p networkEvent) {
			if p.Redirect != nil {
				report(t.requests[p.ID], p.Redirect.Status, "")
			}
			if len(t.requests) >= maxRequests {
				clear(t.requests)
			}
			if address := p.Request.URL; strings.HasPrefix(address, "http") {
				address = strings.Clone(address[:min(len(address), maxURLBytes)])
				t.requests[p.ID] = &request{Request: engine.Request{Method: p.Request.Method, URL: address, Kind: p.Type}, began: time.Now()}
			}
		})
	case "Network.responseReceived":
		handle(event.Params, func(p networkEvent) { report(t.requests[p.ID], p.Response.Status, "") })
	case "Network.loadingFinished":
		handle(event.Params, func(p networkEvent) { delete(t.requests, p.ID) })
	case "Network.loadingFailed":
		handle(event.Params, func(p networkEvent) {
			reason := cmp.Or(p.Error, p.Blocked)
			if p.ID == t.load.loader {
				t.load.failed(reason, t.requests[p.ID])
			}
			report(t.requests[p.ID], 0, reason)
			delete(t.requests, p.ID)
		})
	}
}
