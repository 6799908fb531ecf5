package firefox

import (
	"context"
	"encoding/pem"
	"errors"
	"sync"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// sessionPath joins the one session, which outlives its connections.
const sessionPath = "/rigs"

// Bounds on what events can make a connection remember.
const (
	maxContexts    = 16384
	maxIDBytes     = 256
	maxPrompts     = 128
	maxPromptBytes = 64 << 10
)

type params = map[string]any

// browser implements engine.Browser.
type browser struct {
	*engine.Socket
	events engine.Events
	script string

	mu sync.Mutex // guards the rest
	// tabOf gives the tab of each browsing context, tabs included.
	tabOf map[string]string
	// scripted holds the contexts whose documents probably have the script.
	scripted map[string]bool
	// promptDefault holds what each tab's open prompt offers.
	promptDefault map[string]string
	// requests holds those under way.
	requests map[hop]*request
}

// browsingContext is a tab or a frame.
type browsingContext struct {
	ID       string            `json:"context"`
	Parent   string            `json:"parent"`
	Children []browsingContext `json:"children"`
}

// Connect implements engine.Engine.
func (Engine) Connect(ctx context.Context, host engine.Host) (engine.Browser, error) {
	b := &browser{
		events: host.Events, script: host.Script,
		tabOf: map[string]string{}, scripted: map[string]bool{}, promptDefault: map[string]string{},
		requests: map[hop]*request{},
	}
	var err error
	if b.Socket, err = engine.Dial(ctx, host.Guest, port, sessionPath, b.receive); err != nil {
		return nil, err
	}
	var tree struct {
		Contexts []browsingContext `json:"contexts"`
	}
	if err := b.call(ctx, "browsingContext.getTree", params{}, &tree); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	for _, top := range tree.Contexts {
		b.remember(top)
	}
	return b, nil
}

func (b *browser) call(ctx context.Context, method string, arguments params, result any) error {
	return translate(b.Call(ctx, engine.Command{Method: method, Params: arguments}, result))
}

// send is for a command whose answer does not matter.
func (b *browser) send(method string, arguments params) {
	b.Send(engine.Command{Method: method, Params: arguments})
}

func translate(err error) error {
	if refusal, ok := errors.AsType[*engine.ProtocolError](err); ok {
		switch refusal.Code {
		case "no such frame", "no such node", "no such element", "no such handle":
			return engine.ErrGone
		case "no such history entry":
			return engine.ErrNoHistory
		}
	}
	return err
}

// Tabs implements engine.Browser.
func (b *browser) Tabs(ctx context.Context) ([]engine.TabInfo, error) {
	var result struct {
		Tabs []engine.TabInfo `json:"tabs"`
	}
	err := b.call(ctx, "rigs:browser.tabs", params{}, &result)
	return result.Tabs, err
}

// Tab implements engine.Browser.
func (b *browser) Tab(_ context.Context, id string) (engine.Tab, error) {
	if id == "" || b.owner(id) != id {
		return nil, engine.ErrGone
	}
	return &tab{browser: b, id: id}, nil
}

// NewTab implements engine.Browser.
func (b *browser) NewTab(ctx context.Context) (string, error) {
	var created browsingContext
	// Opening it in front would wait for the current tab, which may hang.
	if err := b.call(ctx, "browsingContext.create", params{"type": "tab", "background": true}, &created); err != nil {
		return "", err
	}
	b.opened(created)
	return created.ID, nil
}

// CloseTab implements engine.Browser.
func (b *browser) CloseTab(ctx context.Context, id string) error {
	if err := b.call(ctx, "browsingContext.close", params{"context": id}, nil); err != nil {
		return err
	}
	b.closed(browsingContext{ID: id})
	return nil
}

// Reseed implements engine.Browser.
func (b *browser) Reseed(ctx context.Context) error {
	return b.call(ctx, "rigs:browser.reseed", params{}, nil)
}

func (b *browser) Trust(ctx context.Context, certificate *pem.Block) error {
	return b.call(ctx, "rigs:browser.trust", params{"base64": certificate.Bytes}, nil)
}

// owner gives a context's tab, or nothing for one that is not known.
func (b *browser) owner(id string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tabOf[id]
}

// remember reports whether the context is new.
func (b *browser) remember(c browsingContext) bool {
	b.mu.Lock()
	_, known := b.tabOf[c.ID]
	if !known && (len(b.tabOf) >= maxContexts || len(c.ID) > maxIDBytes) {
		b.mu.Unlock()
		return false
	}
	if b.tabOf[c.ID] = c.ID; c.Parent != "" {
		b.tabOf[c.ID] = b.tabOf[c.Parent]
	}
	b.mu.Unlock()
	for _, child := range c.Children {
		child.Parent = c.ID
		b.remember(child)
	}
	return !known
}

func (b *browser) opened(c browsingContext) {
	if b.remember(c) && c.Parent == "" {
		b.events.TabOpened(c.ID)
	}
}

func (b *browser) closed(c browsingContext) {
	b.mu.Lock()
	wasTab := b.tabOf[c.ID] == c.ID
	delete(b.tabOf, c.ID)
	delete(b.scripted, c.ID)
	delete(b.promptDefault, c.ID)
	b.dropRequestsLocked(c.ID)
	b.mu.Unlock()
	for _, child := range c.Children {
		b.closed(child)
	}
	if wasTab {
		b.events.TabClosed(c.ID)
	}
}
