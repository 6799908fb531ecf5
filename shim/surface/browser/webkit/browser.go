package webkit

import (
	"context"
	"encoding/pem"
	"errors"
	"sync/atomic"
	"time"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// params are the arguments of a call to the shell.
type params map[string]any

type browser struct {
	host   engine.Host
	socket *engine.Socket
	driver *driver
	// rested is when the last dialog is safely over.
	rested atomic.Pointer[time.Time]
}

func (b *browser) call(ctx context.Context, method string, args params, result any) error {
	if method != "settle" { // It only watches.
		if err := b.rest(ctx); err != nil {
			return err
		}
	}
	err := b.socket.Call(ctx, engine.Command{Method: method, Params: args}, result)
	var refusal *engine.ProtocolError
	if errors.As(err, &refusal) {
		switch refusal.Code {
		case "gone":
			return engine.ErrGone
		case "scriptless":
			return engine.ErrScriptless
		case "no history":
			return engine.ErrNoHistory
		case "script":
			return &engine.ScriptError{Message: refusal.Message}
		}
	}
	return err
}

// report passes on an event of the shell's.
func (b *browser) report(event engine.Event) {
	var p struct {
		Tab     string         `json:"tab"`
		Dialog  engine.Dialog  `json:"dialog"`
		Message engine.Message `json:"message"`
		Request engine.Request `json:"request"`
		ID      string         `json:"id"`
		Name    string         `json:"name"`
		Failure string         `json:"failure"`
	}
	if engine.Unmarshal(event.Params, &p) != nil {
		return
	}
	switch events := b.host.Events; event.Method {
	case "sessionEnded":
		b.driver.ended.Store(true)
	case "opened":
		events.TabOpened(p.Tab)
	case "closed":
		events.TabClosed(p.Tab)
	case "crashed":
		events.Crashed(p.Tab)
	case "dialog":
		events.DialogOpened(p.Tab, p.Dialog)
	case "dialogClosed":
		events.DialogClosed(p.Tab)
	case "logged":
		events.Logged(p.Tab, p.Message)
	case "requested":
		events.Requested(p.Tab, p.Request)
	case "downloadStarted":
		events.DownloadStarted(p.ID, p.Name)
	case "downloadEnded":
		events.DownloadEnded(p.ID, p.Failure)
	}
}

func (b *browser) findSession(ctx context.Context) (id string, err error) {
	err = b.call(ctx, "session", nil, &id)
	return id, err
}

func (b *browser) rollCall(ctx context.Context) error { return b.call(ctx, "rollCall", nil, nil) }

func (b *browser) Tabs(ctx context.Context) ([]engine.TabInfo, error) {
	var tabs []engine.TabInfo
	err := b.call(ctx, "tabs", nil, &tabs)
	return tabs, err
}

func (b *browser) Tab(ctx context.Context, id string) (engine.Tab, error) {
	t := &tab{browser: b, id: id}
	if err := t.call(ctx, "find", params{}, nil); err != nil {
		return nil, err
	}
	return t, nil
}

func (b *browser) NewTab(ctx context.Context) (string, error) {
	var id string
	err := b.call(ctx, "open", nil, &id)
	return id, err
}

func (b *browser) CloseTab(ctx context.Context, id string) error {
	return b.call(ctx, "close", params{"tab": id}, nil)
}

// Trust relies on the network process reading the roots when it first needs them.
func (b *browser) Trust(ctx context.Context, certificate *pem.Block) error {
	return b.host.Guest.Trust(ctx, pem.EncodeToMemory(certificate))
}

func (b *browser) Reseed(ctx context.Context) error {
	if err := b.call(ctx, "reseed", nil, nil); err != nil {
		return err
	}
	return b.driver.ready(ctx)
}

func (b *browser) Done() <-chan struct{} { return b.socket.Done() }

func (b *browser) Close() error {
	b.driver.client.CloseIdleConnections()
	return b.socket.Close()
}
