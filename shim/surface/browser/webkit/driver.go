package webkit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// element is WebDriver's reference to an element.
type element struct {
	ID string `json:"element-6066-11e4-a52e-4f735466cecf"`
}

// driver is a session of WebKitWebDriver.
type driver struct {
	client *http.Client
	// findSession gives the session that the browser is in. If there is none, it
	// lets the driver start one.
	findSession func(context.Context) (string, error)
	// rollCall returns once the crash of every page that is dying has been reported.
	rollCall func(context.Context) error
	// ended says that session needs replacing.
	ended atomic.Bool
	// turn is held to use the rest, and for as long as a command relies on it.
	turn    chan struct{}
	session string
	// tab is the one whose top frame commands go to, if that is known.
	tab  string
	held held
}

func newDriver(g *guest.Client, findSession func(context.Context) (string, error), rollCall func(context.Context) error) *driver {
	return &driver{client: engine.HTTPClient(g, driverPort), findSession: findSession, rollCall: rollCall, turn: make(chan struct{}, 1)}
}

// ready starts a session now if there is none, so that no action has to.
func (d *driver) ready(ctx context.Context) error {
	return d.inSession(ctx, func() error { return nil })
}

func (d *driver) inSession(ctx context.Context, commands func() error) error {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if d.ended.Load() {
		// Pages often die together, and WebKit aborts if one dies as a session starts.
		if err := d.rollCall(ctx); err != nil {
			return err
		}
	}
	if d.ended.Swap(false) || d.session == "" {
		if err := d.joinSession(ctx); err != nil {
			return err
		}
	}
	if err := commands(); err != nil {
		// A crash may fail a command before the shell has reported it.
		return cmp.Or(d.rollCall(ctx), context.Cause(ctx), err)
	}
	return nil
}

func (d *driver) joinSession(ctx context.Context) (err error) {
	d.tab, d.held = "", held{keys: map[string]bool{}}
	if d.session, err = d.findSession(ctx); err != nil || d.session != "" {
		return err
	}
	var started struct {
		ID string `json:"sessionId"`
	}
	// The shell follows loads and holds dialogs, so the driver waits for neither.
	wanted := params{"pageLoadStrategy": "none", "unhandledPromptBehavior": "ignore", "timeouts": params{"script": nil}}
	if err := d.request(ctx, "", params{"capabilities": params{"alwaysMatch": wanted}}, &started); err != nil {
		return fmt.Errorf("start WebDriver session: %w", err)
	}
	d.session = started.ID
	return nil
}

// at runs commands in the top frame of the tab that is shown.
func (d *driver) at(ctx context.Context, tab string, commands func() error) error {
	return d.inSession(ctx, func() error {
		if d.tab != tab {
			d.tab = "" // unknown, should a step fail
			if err := d.enterShownWindow(ctx); err != nil {
				return err
			}
			d.tab = tab
		}
		return commands()
	})
}

// enterShownWindow finds the window that the shell has put at the origin.
// Nothing else links a tab to its handle without asking the page.
func (d *driver) enterShownWindow(ctx context.Context) error {
	var handles []string
	if err := d.command(ctx, "window/handles", nil, &handles); err != nil {
		return err
	}
	for _, handle := range handles {
		var rect struct {
			X int `json:"x"`
		}
		// Another window may have closed, or be showing a dialog.
		if d.command(ctx, "window", params{"handle": handle}, nil) == nil && d.command(ctx, "window/rect", nil, &rect) == nil && rect.X == 0 {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return engine.ErrGone
}

// command is a POST of args, or a GET if there are none.
func (d *driver) command(ctx context.Context, route string, args params, result any) error {
	return d.request(ctx, "/"+d.session+"/"+route, args, result)
}

func (d *driver) request(ctx context.Context, route string, args params, result any) error {
	method, body := http.MethodGet, []byte(nil)
	if args != nil {
		var err error
		if body, err = json.Marshal(args, jsontext.AllowInvalidUTF8(true)); err != nil {
			return fmt.Errorf("encode WebDriver command: %w", err)
		}
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://127.0.0.1:%d/session%s", driverPort, route), bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("make WebDriver command: %w", err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := d.client.Do(request)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, engine.MaxMessageBytes))
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%w: %w", engine.ErrDisconnected, err)
	case bulk.Claim(ctx, len(body)) != nil:
		return bulk.ErrFull
	case response.StatusCode != http.StatusOK:
		return refusal(body)
	case result == nil:
		return nil
	}
	return engine.Unmarshal(body, &struct {
		Value any `json:"value"`
	}{result})
}

func refusal(body []byte) error {
	var answer struct {
		Value struct {
			Code    string `json:"error"`
			Message string `json:"message"`
		} `json:"value"`
	}
	if err := engine.Unmarshal(body, &answer); err != nil {
		return fmt.Errorf("read WebDriver error: %w", err)
	}
	switch failure := answer.Value; failure.Code {
	case "no such window", "no such frame", "no such element", "stale element reference", "invalid session id":
		return engine.ErrGone
	case "javascript error":
		return &engine.ScriptError{Message: failure.Message}
	default:
		return &engine.ProtocolError{Code: failure.Code, Message: strings.TrimSuffix(failure.Code+": "+failure.Message, ": ")}
	}
}
