package chromium

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	aborted = "net::ERR_ABORTED"
	// promiseLimit is how long a navigation or a download that seems to be coming
	// may take to begin. No event says that one never will.
	promiseLimit = time.Second
)

// phase is how far the top frame's navigation has come.
type phase int

const (
	idle phase = iota
	// requested: the page has asked for one.
	requested
	// started: the browser is fetching the document.
	started
	// committed: the document is being parsed.
	committed
	// downloading: the response was no document, and may be a file.
	downloading
)

type loadState struct {
	phase phase
	// loader is also the id of the document's request.
	loader string
	// within is set for a navigation that keeps the document.
	within bool
	// reason is why that request failed.
	reason string
	// moved and failure are the outcome, until a wait takes them.
	moved   bool
	failure *engine.LoadError
}

func (l *loadState) failed(reason string, r *request) {
	l.reason = reason
	if r != nil && r.Status >= http.StatusBadRequest {
		l.reason = fmt.Sprintf("status %d with an empty body", r.Status)
	}
	if reason == aborted && l.phase == started {
		if l.phase = idle; r != nil && r.Status == http.StatusOK {
			l.phase = downloading
		}
	}
}

type pageEvent struct {
	FrameID     string `json:"frameId"`
	Loader      string `json:"loaderId"`
	Kind        string `json:"navigationType"`
	Disposition string `json:"disposition"`
	Frame       struct {
		ID          string `json:"id"`
		Loader      string `json:"loaderId"`
		Unreachable string `json:"unreachableUrl"`
	} `json:"frame"`
	// These are a dialog's.
	Type    string `json:"type"`
	Message string `json:"message"`
	Default string `json:"defaultPrompt"`
}

func (s *session) onPage(method string, p pageEvent) {
	t := s.tab
	switch {
	case method == "Page.javascriptDialogOpening" && p.Type == "beforeunload":
		t.send(s.id, "Page.handleJavaScriptDialog", object{"accept": true})
	case method == "Page.javascriptDialogOpening":
		t.promptDefault = p.Default
		t.Events.DialogOpened(t.main.target, engine.Dialog{Kind: p.Type, Message: p.Message})
	case method == "Page.javascriptDialogClosed":
		t.Events.DialogClosed(t.main.target)
	case method == "Page.fileChooserOpened":
		t.Events.Logged(t.main.target, engine.Message{Level: "info", Text: "A file chooser was kept from opening; use upload."})
	case s == t.main && cmp.Or(p.FrameID, p.Frame.ID, s.target) == s.target:
		t.load.advance(method, p, t.requests[t.load.loader] != nil)
		if method == "Page.frameNavigated" {
			t.dragged, t.pointer = nil, nil
			// Asked for now, the world is ready by the time the document is.
			t.send(s.id, "Page.createIsolatedWorld", object{"frameId": s.target, "worldName": t.worldName})
		}
	}
}

// advance follows an event. The old document goes on sending its own while the
// new one is fetched.
func (l *loadState) advance(method string, p pageEvent, fetching bool) {
	awaited := l.phase == started && (fetching || l.reason != "")
	switch method {
	case "Page.frameRequestedNavigation":
		if p.Disposition == "currentTab" && l.phase != started {
			l.phase = requested
		}
	case "Page.frameStartedNavigating":
		l.phase, l.loader, l.reason = started, p.Loader, ""
		l.within = strings.HasSuffix(strings.ToLower(p.Kind), "samedocument")
	case "Page.frameNavigated":
		if awaited && p.Frame.Loader != l.loader {
			return
		}
		l.phase, l.moved, l.failure = committed, true, nil
		if p.Frame.Unreachable != "" {
			l.failure = &engine.LoadError{URL: p.Frame.Unreachable, Reason: cmp.Or(l.reason, "the browser refused it")}
		}
	case "Page.navigatedWithinDocument":
		if l.moved = true; l.phase == requested || l.phase == started && l.within {
			l.phase = idle
		}
	case "Page.domContentEventFired":
		if l.phase == committed {
			l.phase = idle
		}
	case "Page.frameStoppedLoading":
		if l.phase == started && !awaited || l.phase == committed {
			l.phase = idle
		}
	}
}

// arrive waits until no navigation is under way, and takes the outcome.
func (t *tab) arrive(ctx context.Context) (moved bool, err error) {
	for {
		var now loadState
		err := t.await(ctx, func() bool {
			if now = t.load; now.phase == idle {
				t.load.moved, t.load.failure = false, nil
			}
			return now.phase != started && now.phase != committed || t.sessions[t.main.id] == nil
		})
		switch {
		case err != nil:
			return false, err
		case now.phase == started || now.phase == committed:
			return false, engine.ErrGone
		case now.phase == idle && now.failure != nil:
			return false, now.failure
		case now.phase == idle:
			return now.moved, nil
		}
		limited, cancel := context.WithTimeout(ctx, promiseLimit)
		if t.await(limited, func() bool { return t.load.phase != now.phase }) != nil {
			t.change(func() { t.load.phase = idle })
		}
		cancel()
	}
}

// change alters state that a wait may be watching.
func (b *browser) change(f func()) { b.mu.Change(f) }

// begin sends a command that navigates, and waits for the outcome.
func (t *tab) begin(ctx context.Context, method string, params object) error {
	t.change(func() { t.load.moved, t.load.failure = false, nil })
	var reply struct {
		Error string `json:"errorText"`
	}
	if err := t.call(ctx, t.main.id, method, params, &reply); err != nil {
		return err
	}
	// The answer can overtake the news that the navigation has begun.
	t.change(func() {
		if t.load.phase == idle && !t.load.moved && t.load.failure == nil && reply.Error != aborted {
			t.load.phase = requested
		}
	})
	_, err := t.arrive(ctx)
	return err
}

func (t *tab) Navigate(ctx context.Context, url string) error {
	return t.begin(ctx, "Page.navigate", object{"url": url})
}

func (t *tab) Reload(ctx context.Context, hard bool) error {
	return t.begin(ctx, "Page.reload", object{"ignoreCache": hard})
}

func (t *tab) Traverse(ctx context.Context, delta int) error {
	var history struct {
		Current int `json:"currentIndex"`
		Entries []struct {
			ID int `json:"id"`
		} `json:"entries"`
	}
	if err := t.call(ctx, t.main.id, "Page.getNavigationHistory", nil, &history); err != nil {
		return err
	}
	i := history.Current + delta
	if i < 0 || i >= len(history.Entries) {
		return engine.ErrNoHistory
	}
	return t.begin(ctx, "Page.navigateToHistoryEntry", object{"entryId": history.Entries[i].ID})
}

func (t *tab) Stop(ctx context.Context) error {
	t.change(func() {
		if t.load.phase == started {
			t.load.failure = &engine.LoadError{Reason: "it was stopped"}
		}
	})
	return t.call(ctx, t.main.id, "Page.stopLoading", nil, nil)
}

func (t *tab) Settle(ctx context.Context, frame engine.Frame) (bool, error) {
	session, _ := t.split(frame)
	if err := t.barrier(ctx, session); err != nil {
		return false, err
	}
	return t.arrive(ctx)
}

// barrier returns once the events that the page has already caused have come.
func (t *tab) barrier(ctx context.Context, session string) error {
	return ignoreGone(t.call(ctx, session, "Runtime.evaluate", object{"expression": "0"}, nil))
}

func (t *tab) AwaitFetches(ctx context.Context, since time.Time) (waited bool, err error) {
	err = t.await(ctx, func() bool {
		for _, r := range t.requests {
			if (r.Kind == "Fetch" || r.Kind == "XHR") && r.began.After(since) {
				waited = true
				return false
			}
		}
		return true
	})
	return waited, err
}
