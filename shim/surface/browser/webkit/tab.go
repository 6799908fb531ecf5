package webkit

import (
	"context"
	"time"

	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

type tab struct {
	browser *browser
	id      string
}

func (t *tab) call(ctx context.Context, method string, args params, result any) error {
	args["tab"] = t.id
	return t.browser.call(ctx, method, args, result)
}

func (t *tab) Show(ctx context.Context, viewport rig.Display) error {
	return t.call(ctx, "show", params{"width": viewport.Width, "height": viewport.Height}, nil)
}

// load makes a call that answers once any navigation has ended.
func (t *tab) load(ctx context.Context, method string, args params) (navigated bool, err error) {
	var outcome struct {
		Navigated bool              `json:"navigated"`
		Failure   *engine.LoadError `json:"failure"`
	}
	if err = t.call(ctx, method, args, &outcome); err == nil && outcome.Failure != nil {
		err = outcome.Failure
	}
	return outcome.Navigated, err
}

func (t *tab) Navigate(ctx context.Context, url string) error {
	_, err := t.load(ctx, "navigate", params{"url": url})
	return err
}

func (t *tab) Reload(ctx context.Context, hard bool) error {
	_, err := t.load(ctx, "reload", params{"hard": hard})
	return err
}

func (t *tab) Traverse(ctx context.Context, delta int) error {
	_, err := t.load(ctx, "traverse", params{"delta": delta})
	return err
}

func (t *tab) Stop(ctx context.Context) error { return t.call(ctx, "stop", params{}, nil) }

func (t *tab) Settle(ctx context.Context, _ engine.Frame) (bool, error) {
	return t.load(ctx, "settle", params{})
}

// forgetLoad keeps the next Settle to navigations that begin from now on.
func (t *tab) forgetLoad() {
	t.browser.socket.Send(engine.Command{Method: "forgetLoad", Params: params{"tab": t.id}})
}

var _ engine.Fetcher = (*tab)(nil)

// AwaitFetches sends an age, since the guest keeps its own time.
func (t *tab) AwaitFetches(ctx context.Context, since time.Time) (waited bool, err error) {
	err = t.call(ctx, "awaitFetches", params{"ageMs": time.Since(since).Milliseconds()}, &waited)
	return waited, err
}

// afterDialog lets WebKit finish the input that opened a dialog, which it does
// without an event. If the page is replaced sooner, the driver takes no more input.
const afterDialog = 200 * time.Millisecond

func (t *tab) Answer(ctx context.Context, accept bool, text *string) error {
	err := t.call(ctx, "answer", params{"accept": accept, "text": text}, nil)
	t.browser.rested.Store(new(time.Now().Add(afterDialog)))
	return err
}

// rest waits out afterDialog, which an agent has usually done by its next action.
func (b *browser) rest(ctx context.Context) error {
	if until := b.rested.Load(); until != nil && time.Until(*until) > 0 {
		return pace.Sleep(ctx, time.Until(*until))
	}
	return nil
}

func (t *tab) Screenshot(ctx context.Context, clip *engine.Clip) (still.Encoded, error) {
	var picture still.Encoded
	err := t.call(ctx, "snapshot", params{"clip": clip}, &picture)
	return picture, err
}
