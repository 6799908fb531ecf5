package firefox

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// sandbox names the isolated world.
const sandbox = "rigs"

// hasScript asks for an own property, since an element's id would shadow a missing one.
var hasScript = "Object.hasOwn(globalThis, " + engine.Quote(strings.TrimPrefix(engine.Global, "globalThis.")) + ")"

// value is BiDi's RemoteValue.
type value struct {
	Type     string         `json:"type"`
	Value    jsontext.Value `json:"value,omitzero"`
	Handle   string         `json:"handle,omitempty"`
	SharedID string         `json:"sharedId,omitempty"`
}

func (v value) text() (text string, err error) {
	if v.Type != "string" {
		return "", fmt.Errorf("the script gave %s in place of a string", v.Type)
	}
	return text, engine.Unmarshal(v.Value, &text)
}

// run makes a call of script.evaluate or script.callFunction.
func (b *browser) run(ctx context.Context, method string, arguments params) (value, error) {
	arguments["awaitPromise"] = true
	arguments["serializationOptions"] = params{"maxObjectDepth": 0}
	var outcome struct {
		Result    value `json:"result"`
		Exception *struct {
			Text string `json:"text"`
		} `json:"exceptionDetails"`
	}
	err := b.call(ctx, method, arguments, &outcome)
	if err == nil && outcome.Exception != nil {
		err = &engine.ScriptError{Message: outcome.Exception.Text}
	}
	return outcome.Result, err
}

// setScripted gives what was believed until now.
func (b *browser) setScripted(id string, scripted bool) (was bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if was = b.scripted[id]; b.tabOf[id] != "" {
		b.scripted[id] = scripted
	}
	return was
}

// isolated evaluates an expression that never gives undefined. The script goes
// along only to a document that lacks it.
func (t *tab) isolated(ctx context.Context, frame engine.Frame, expression string, activated bool) (value, error) {
	id := t.context(frame)
	evaluate := func(source string) (value, error) {
		target := params{"context": id, "sandbox": sandbox}
		return t.browser.run(ctx, "script.evaluate", params{"expression": source, "target": target, "userActivation": activated})
	}
	if t.browser.setScripted(id, true) {
		result, err := evaluate(hasScript + " ? (" + expression + "\n) : undefined")
		if err != nil || result.Type != "undefined" {
			return result, err
		}
	}
	return evaluate(t.browser.script + "\n;(" + expression + "\n)")
}

// Eval implements engine.Tab.
func (t *tab) Eval(ctx context.Context, frame engine.Frame, expression string) (string, error) {
	result, err := t.isolated(ctx, frame, expression, false)
	if err != nil {
		return "", err
	}
	return result.text()
}

// EvalClipboard implements engine.Tab.
func (t *tab) EvalClipboard(ctx context.Context, expression string) (string, error) {
	t.browser.send("rigs:browser.allowClipboard", params{"allow": true})
	defer t.browser.send("rigs:browser.allowClipboard", params{"allow": false})
	result, err := t.isolated(ctx, engine.Top, expression, true)
	if err != nil {
		return "", err
	}
	return result.text()
}

// Evaluate implements engine.Tab.
func (t *tab) Evaluate(ctx context.Context, source, format string) (string, error) {
	target := params{"context": t.id}
	// The block lets a later script declare the same constants.
	result, err := t.browser.run(ctx, "script.evaluate", params{"expression": "{" + source + "\n}", "target": target, "resultOwnership": "root"})
	if err != nil {
		return "", err
	}
	var argument any = result
	if result.Handle != "" {
		argument = params{"handle": result.Handle}
		defer t.browser.send("script.disown", params{"handles": []string{result.Handle}, "target": target})
	}
	result, err = t.browser.run(ctx, "script.callFunction", params{"functionDeclaration": format, "arguments": []any{argument}, "target": target})
	if err != nil {
		return "", err
	}
	return result.text()
}

// Child implements engine.Tab.
func (t *tab) Child(ctx context.Context, frame engine.Frame, owner engine.Handle) (engine.Frame, error) {
	window, err := t.isolated(ctx, frame, owner.Expression()+"?.contentWindow ?? null", false)
	if err != nil {
		return "", err
	}
	if window.Type != "window" {
		return "", engine.ErrGone
	}
	var child browsingContext
	err = engine.Unmarshal(window.Value, &child)
	return engine.Frame(child.ID), err
}

// SetFiles implements engine.Tab.
func (t *tab) SetFiles(ctx context.Context, frame engine.Frame, input engine.Handle, paths []string) error {
	// Firefox would take files of the same names and sizes for a cancelled choice.
	element, err := t.isolated(ctx, frame, "(input => input && Object.assign(input, {value: ''}))("+input.Expression()+")", false)
	if err != nil {
		return err
	}
	if element.SharedID == "" {
		return engine.ErrGone
	}
	return t.browser.call(ctx, "input.setFiles", params{"context": t.context(frame), "element": params{"sharedId": element.SharedID}, "files": paths}, nil)
}
