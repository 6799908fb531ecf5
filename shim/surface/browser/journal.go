package browser

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// Bounds on what pages can make the shim remember.
const (
	maxTabs      = 100
	maxLogLines  = 500
	maxLineBytes = 1000
	maxReports   = 10
	maxDownloads = 100

	downloadStartLimit = 5 * time.Second
)

// journal keeps what the browser does by itself. It implements engine.Events.
type journal struct {
	mu         sync.Mutex // guards the rest
	tabs       map[string]*tabRecord
	lastNumber int
	uses       int
	dialogs    []openDialog
	// downloading has the names of the downloads under way, by id.
	downloading map[string]string
	// downloaded is closed, and replaced, when a download ends.
	downloaded chan struct{}
	// clicked is when the last click was, unless a download has started since.
	clicked  time.Time
	pending  []report
	dropped  int
	watchers map[*watcher]struct{}
	// origins are those that may have localStorage.
	origins map[string]struct{}
	// brought names the databases that each of them has from a profile.
	brought map[string][]string
}

type tabRecord struct {
	number int
	// used orders the tabs by when they were last current.
	used int
	// fault is errCrashed or errHung.
	fault    error
	console  []engine.Message
	requests []engine.Request
	// unread counts the lines at the end of each log that no extract with unread has given.
	unread struct{ console, requests int }
}

type openDialog struct {
	tab string
	engine.Dialog
}

// report is a note for the next result. quoted is a page's text.
type report struct {
	text, quoted string
	// opened is the tab whose opening this tells of.
	opened string
}

type watcher struct {
	tab       string
	interrupt context.CancelCauseFunc
}

func newJournal() *journal {
	return &journal{
		tabs: map[string]*tabRecord{}, downloading: map[string]string{},
		downloaded: make(chan struct{}), watchers: map[*watcher]struct{}{},
		origins: map[string]struct{}{}, brought: map[string][]string{},
	}
}

// watch gives a context that ends with any dialog, and with the tab.
func (j *journal) watch(ctx context.Context, tab string) (context.Context, func()) {
	ctx, interrupt := context.WithCancelCause(ctx)
	w := &watcher{tab: tab, interrupt: interrupt}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.watchers[w] = struct{}{}
	if len(j.dialogs) > 0 {
		interrupt(errDialog)
	} else if fault := j.faultLocked(tab); fault != nil {
		interrupt(fault)
	}
	return ctx, func() {
		interrupt(nil)
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.watchers, w)
	}
}

func (j *journal) interruptLocked(tab string, cause error) {
	j.dialogs = slices.DeleteFunc(j.dialogs, func(d openDialog) bool { return d.tab == tab })
	for w := range j.watchers {
		if w.tab == tab {
			w.interrupt(cause)
		}
	}
}

func (j *journal) report(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	// These come from the driver, so a page's flood must not crowd them out.
	j.pending = append(j.pending, report{text: text})
}

func (j *journal) reportLocked(r report) {
	if len(j.pending) >= maxReports {
		j.dropped++
		return
	}
	r.quoted = clip(r.quoted, maxLineBytes)
	j.pending = append(j.pending, r)
}

// drain gives the reports since the last call, and that of an open dialog.
func (j *journal) drain() []report {
	j.mu.Lock()
	defer j.mu.Unlock()
	reports := j.pending
	if j.dropped > 0 {
		reports = append(reports, report{text: fmt.Sprintf("%d more tabs or downloads changed; see tabs and downloads.", j.dropped)})
	}
	if len(j.dialogs) > 0 {
		d := j.dialogs[0]
		text := fmt.Sprintf("Tab %d shows a dialog (%s). Answer it with dialog, or close the tab.", j.tabs[d.tab].number, d.Kind)
		reports = append(reports, report{text: text, quoted: d.Message})
	}
	j.pending, j.dropped = nil, 0
	return reports
}

func (j *journal) DialogOpened(tab string, dialog engine.Dialog) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.enterLocked(tab) == nil {
		return
	}
	if dialog.Kind != "confirm" && dialog.Kind != "prompt" {
		dialog.Kind = "alert"
	}
	dialog.Message = clip(dialog.Message, maxLineBytes)
	j.dialogs = slices.DeleteFunc(j.dialogs, func(d openDialog) bool { return d.tab == tab })
	j.dialogs = append(j.dialogs, openDialog{tab: tab, Dialog: dialog})
	for w := range j.watchers {
		w.interrupt(errDialog)
	}
}

func (j *journal) DialogClosed(tab string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.dialogs = slices.DeleteFunc(j.dialogs, func(d openDialog) bool { return d.tab == tab })
}

func (j *journal) hasDialog() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.dialogs) > 0
}

// takeDialog removes the oldest dialog, for the caller to answer.
func (j *journal) takeDialog() (openDialog, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.dialogs) == 0 {
		return openDialog{}, false
	}
	dialog := j.dialogs[0]
	j.dialogs = j.dialogs[1:]
	return dialog, true
}

func appendBounded[T any](log []T, line T) []T {
	return append(log[max(0, len(log)+1-maxLogLines):], line)
}

func (j *journal) Logged(tab string, message engine.Message) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil {
		record.console = appendBounded(record.console, engine.Message{Level: clip(message.Level, 20), Text: clip(message.Text, maxLineBytes)})
		record.unread.console++
	}
}

func (j *journal) Requested(tab string, r engine.Request) {
	j.noteDocument(r)
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil {
		r.Method, r.Kind, r.URL, r.Failure = clip(r.Method, 20), clip(r.Kind, 20), clip(r.URL, maxLineBytes), clip(r.Failure, 100)
		record.requests = appendBounded(record.requests, r)
		record.unread.requests++
	}
}

func (j *journal) messages(tab string, onlyUnread bool) []engine.Message {
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil {
		return readLog(record.console, &record.unread.console, onlyUnread)
	}
	return nil
}

func (j *journal) requests(tab string, onlyUnread bool) []engine.Request {
	j.mu.Lock()
	defer j.mu.Unlock()
	if record := j.tabs[tab]; record != nil {
		return readLog(record.requests, &record.unread.requests, onlyUnread)
	}
	return nil
}

func readLog[T any](log []T, unread *int, onlyUnread bool) []T {
	if onlyUnread {
		log, *unread = log[max(0, len(log)-*unread):], 0
	}
	return slices.Clone(log)
}

func (j *journal) DownloadStarted(id, name string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, known := j.downloading[id]; !known && len(j.downloading) < maxDownloads && len(id) <= maxLineBytes {
		j.downloading[id], j.clicked = clip(name, maxLineBytes), time.Time{}
		j.reportLocked(report{text: "A download started; downloads gives its path.", quoted: name})
	}
}

func (j *journal) DownloadEnded(id, failure string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if name, known := j.downloading[id]; known {
		if failure != "" {
			j.reportLocked(report{text: "A download failed.", quoted: name + ": " + failure})
		}
		delete(j.downloading, id)
		close(j.downloaded)
		j.downloaded = make(chan struct{})
	}
}

func (j *journal) noteClick() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.clicked = time.Now()
}

// awaitDownloads waits up to patience until none is under way, and gives how many are.
// One starts only when its server answers, so a click has a while to bring one.
func (j *journal) awaitDownloads(ctx context.Context, patience time.Duration) int {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		j.mu.Lock()
		count, ended, due := len(j.downloading), j.downloaded, time.Until(j.clicked.Add(min(patience, downloadStartLimit)))
		j.mu.Unlock()
		var overdue <-chan time.Time
		if due > 0 {
			overdue = time.After(due)
		} else if count == 0 {
			return 0
		}
		select {
		case <-ended:
		case <-overdue:
		case <-ctx.Done():
			return count
		}
	}
}
