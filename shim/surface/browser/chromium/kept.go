package chromium

import (
	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/view"
)

const (
	// maxKeptBytes bounds all that events make a connection remember. The counts
	// have limits too, but they multiply, and a guest picks each text's length.
	maxKeptBytes = 64 << 20
	// weighEvery is how many bytes of events pass between checks of that.
	weighEvery = 4 << 20
	// recordBytes is about what a record takes, beside its texts.
	recordBytes = 200
)

// listen gives onEvent within maxKeptBytes. Past that it drops the connection,
// and the browser is restarted.
func (b *browser) listen() func(engine.Event) {
	unweighed := 0
	return func(event engine.Event) {
		if event.Method == "Page.screencastFrame" && len(event.Params) > view.MaxFrameBytes {
			return
		}
		b.onEvent(event)
		if unweighed += recordBytes + len(event.Params); unweighed < weighEvery {
			return
		}
		if unweighed = 0; b.keptBytes() > maxKeptBytes {
			_ = b.Close() // It never fails.
		}
	}
}

func (b *browser) keptBytes() (total int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// A session whose id was taken again is left in only one of these.
	sessions := map[*session]struct{}{}
	for _, index := range []map[string]*session{b.sessions, b.targets} {
		for _, s := range index {
			sessions[s], sessions[s.tab.main] = struct{}{}, struct{}{}
		}
	}
	for s := range sessions {
		total += recordBytes + len(s.id) + len(s.target)
		for _, w := range s.contexts {
			total += recordBytes + len(w.frame) + len(w.unique)
		}
		if s == s.tab.main {
			total += s.tab.keptBytesLocked()
		}
	}
	return total
}

func (t *tab) keptBytesLocked() int {
	total := recordBytes + len(t.promptDefault) + len(t.dragged) + len(t.load.loader) + len(t.load.reason)
	if failure := t.load.failure; failure != nil {
		total += len(failure.URL) + len(failure.Reason)
	}
	for id, r := range t.requests {
		total += recordBytes + len(id) + len(r.Method) + len(r.URL) + len(r.Kind) + len(r.Failure)
	}
	return total
}
