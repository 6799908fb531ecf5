package browser

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// webOnly keeps a script off the home page, whose origin could open other
// files. It runs with the script, so no navigation can come between them.
const (
	notWeb  = "scripts run only on web pages"
	webOnly = `if (!["http:","https:","blob:","data:"].includes(location.protocol) && location.href !== "` + engine.BlankURL +
		`" && !location.href.startsWith("` + engine.BlankURL + `#")) throw new Error("` + notWeb + `");` + "\n"
)

const maxClipboardBytes = 1 << 20

func (a *action) evaluate(ctx context.Context, expression string) (rig.Result, error) {
	if trimmed := strings.TrimSpace(expression); strings.HasPrefix(trimmed, "{") && strings.HasSuffix(trimmed, "}") && !strings.Contains(trimmed, ";") {
		expression = "(" + trimmed + ")" // an object, not a block
	}
	a.ranCode.Store(true)
	value, err := a.runScript(ctx, expression)
	thrown, threw := errors.AsType[*engine.ScriptError](err)
	if threw && strings.Contains(thrown.Message, notWeb) {
		if state, stateErr := a.state(ctx); stateErr == nil && state.URL == engine.HomeURL {
			a.note("Scripts do not run on the home page, so the tab went to %s first.", engine.BlankURL)
			if err = a.awaitLoad(ctx, func(ctx context.Context) error { return a.tab.Navigate(ctx, engine.BlankURL) }); err == nil {
				value, err = a.runScript(ctx, expression)
			}
			thrown, threw = errors.AsType[*engine.ScriptError](err)
		}
	}
	switch {
	case threw:
		return rig.Result{}, rig.Errorf(rig.ActionFailed, "the script threw:\n%s", a.quote(thrown.Message))
	case errors.Is(err, engine.ErrGone):
		return a.conclude(ctx, engine.Top, "The page changed before the script gave a value.")
	case errors.Is(err, errHung) && a.answers(ctx):
		return rig.Result{}, rig.Errorf(rig.ActionFailed, "the script's promise had not settled after %v", hangLimit)
	case err != nil:
		return rig.Result{}, err
	}
	data := rig.ExtractData{Truncated: len(value) > pageBytes}
	if data.Truncated {
		a.note("The value was cut at %d bytes; return less of it.", pageBytes)
	}
	if navigated, err := a.awaitEffects(ctx, engine.Top); err != nil && !errors.Is(err, errDialog) {
		return rig.Result{}, err
	} else if navigated {
		a.note("The page navigated.")
	}
	return rig.Result{Text: rig.Fence(clip(value, pageBytes)), Data: data}, nil
}

// functionWords parse only inside a function.
var functionWords = regexp.MustCompile(`\b(await|return)\b`)

// runScript runs source as a script, or as a function if it parses only as one.
func (a *action) runScript(ctx context.Context, source string) (string, error) {
	value, err := a.runAsIs(ctx, source)
	thrown, threw := errors.AsType[*engine.ScriptError](err)
	if !threw || !strings.Contains(thrown.Message, "SyntaxError") || !functionWords.MatchString(source) || a.parses(ctx, source) {
		return value, err
	}
	for _, body := range []string{"(" + strings.TrimRight(source, "; \t\r\n") + "\n)", "{" + source + "\n}"} {
		if function := "async () => " + body; a.parses(ctx, function) {
			return a.runAsIs(ctx, function)
		}
	}
	return value, err
}

// parses runs none of source. It is false only if the page could not parse it.
func (a *action) parses(ctx context.Context, source string) bool {
	_, err := a.runAsIs(ctx, `throw new Error("parsed");`+source)
	thrown, threw := errors.AsType[*engine.ScriptError](err)
	return !threw || !strings.Contains(thrown.Message, "SyntaxError")
}

func (a *action) runAsIs(ctx context.Context, source string) (string, error) {
	a.acted = true
	return promptly(ctx, func(ctx context.Context) (string, error) {
		return a.tab.Evaluate(ctx, webOnly+source, "("+formatJS+")")
	})
}

func (a *action) readClipboard(ctx context.Context) (rig.Result, error) {
	var text string
	if err := a.callWith(ctx, "readClipboard", params{"limit": maxClipboardBytes}, &text, a.tab.EvalClipboard); err != nil {
		return rig.Result{}, err
	}
	data := rig.ExtractData{Truncated: len(text) > maxClipboardBytes}
	if text == "" {
		return rig.Result{Text: "The clipboard holds no text.", Data: data}, nil
	}
	if data.Truncated {
		a.note("The clipboard's text was cut at %d bytes.", maxClipboardBytes)
	}
	return rig.Result{Text: rig.Fence(clip(text, maxClipboardBytes)), Data: data}, nil
}

func (a *action) writeClipboard(ctx context.Context, text string) (rig.Result, error) {
	err := a.callWith(ctx, "writeClipboard", params{"text": text}, nil, a.tab.EvalClipboard)
	return rig.Result{Text: fmt.Sprintf("The clipboard holds %d bytes of text.", len(text))}, err
}
