package firefox

import (
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// receive takes the events that extension/session.mjs subscribes to.
func (b *browser) receive(event engine.Event) {
	switch event.Method {
	case "browsingContext.contextCreated", "rigs:browser.tabOpened":
		handle(event, b.opened)
	case "browsingContext.contextDestroyed":
		handle(event, b.closed)
	case "rigs:browser.crashed":
		handle(event, func(c browsingContext) { b.events.Crashed(c.ID) })
	case "browsingContext.userPromptOpened":
		handle(event, b.prompted)
	case "browsingContext.userPromptClosed":
		handle(event, func(p prompt) { b.inTab(p.Context, b.events.DialogClosed) })
	case "log.entryAdded":
		handle(event, b.logged)
	case "network.beforeRequestSent":
		handle(event, b.requestBegan)
	case "network.responseStarted":
		handle(event, b.requestAnswered)
	case "network.responseCompleted", "network.fetchError":
		handle(event, b.requestEnded)
	case "rigs:browser.downloadStarted":
		handle(event, func(d download) { b.events.DownloadStarted(d.ID, d.Name) })
	case "rigs:browser.downloadEnded":
		handle(event, func(d download) { b.events.DownloadEnded(d.ID, d.Failure) })
	}
}

func handle[T any](event engine.Event, handler func(T)) {
	var payload T
	if engine.Unmarshal(event.Params, &payload) == nil {
		handler(payload)
	}
}

// inTab drops what happens outside any tab, such as in a service worker.
func (b *browser) inTab(context string, report func(tab string)) {
	if tab := b.owner(context); tab != "" {
		report(tab)
	}
}

type download struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Failure string `json:"failure"`
}

type prompt struct {
	Context string `json:"context"`
	Kind    string `json:"type"`
	Message string `json:"message"`
	Default string `json:"defaultValue"`
}

func (b *browser) prompted(p prompt) {
	b.inTab(p.Context, func(tab string) {
		b.mu.Lock()
		if delete(b.promptDefault, tab); len(b.promptDefault) < maxPrompts && len(p.Default) <= maxPromptBytes {
			b.promptDefault[tab] = p.Default
		}
		b.mu.Unlock()
		b.events.DialogOpened(tab, engine.Dialog{Kind: p.Kind, Message: p.Message})
	})
}

type logEntry struct {
	Source browsingContext `json:"source"`
	Level  string          `json:"level"`
	Method string          `json:"method"`
	Text   string          `json:"text"`
	Args   []value         `json:"args"`
}

func (b *browser) logged(entry logEntry) {
	switch {
	case entry.Level == "warn":
		entry.Level = "warning"
	case entry.Method == "log":
		entry.Level = "log"
	}
	b.inTab(entry.Source.ID, func(tab string) {
		b.events.Logged(tab, engine.Message{Level: entry.Level, Text: entry.line()})
	})
}
