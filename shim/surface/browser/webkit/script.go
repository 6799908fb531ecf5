package webkit

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// findMarked gives the element that has an attribute, and takes that off.
const findMarked = `const mark = %s, roots = [document];
for (const root of roots) {
	for (const element of root.querySelectorAll("*")) {
		if (element.hasAttribute(mark)) return element.removeAttribute(mark), element;
		if (element.shadowRoot) roots.push(element.shadowRoot);
	}
}
return null`

// runner runs the body of an async function, which gives a string or null.
type runner func(body string, result **string) error

// eval sends the script only to a world that lacks it.
func (t *tab) eval(expression string, run runner) (string, error) {
	var result *string
	body := "return (" + expression + "\n)"
	err := run("if (!"+engine.Global+") return null;"+body, &result)
	if err == nil && result == nil {
		err = run("{"+t.browser.host.Script+"\n}"+body, &result)
	}
	switch {
	case err != nil:
		return "", err
	case result == nil:
		return "", engine.ErrGone
	}
	return *result, nil
}

func (t *tab) inShell(ctx context.Context, method string) runner {
	return func(body string, result **string) error { return t.call(ctx, method, params{"body": body}, result) }
}

// Eval has an isolated world only in Top: the shell cannot address other frames.
func (t *tab) Eval(ctx context.Context, frame engine.Frame, expression string) (string, error) {
	if frame == engine.Top {
		return t.eval(expression, t.inShell(ctx, "run"))
	}
	d := t.browser.driver
	return t.eval(expression, func(body string, result **string) error {
		return d.at(ctx, place{t.id, frame}, func() error { return d.execute(ctx, body, result) })
	})
}

func (t *tab) EvalClipboard(ctx context.Context, expression string) (string, error) {
	return t.eval(expression, t.inShell(ctx, "runWithClipboard"))
}

func (t *tab) Evaluate(ctx context.Context, source, format string) (string, error) {
	t.forgetLoad()
	var result string
	err := t.call(ctx, "evaluate", params{"source": source, "format": format}, &result)
	return result, err
}

// withElement runs commands in an element's frame, with the driver's reference
// to it. Script worlds share only the DOM, so the element is passed by a mark.
func (t *tab) withElement(ctx context.Context, frame engine.Frame, handle engine.Handle, commands func(id string) error) error {
	mark := engine.Quote("data-" + strings.ToLower(rand.Text()))
	if _, err := t.Eval(ctx, frame, fmt.Sprintf(`String(%s?.setAttribute(%s, ""))`, handle.Expression(), mark)); err != nil {
		return err
	}
	d := t.browser.driver
	return d.at(ctx, place{t.id, frame}, func() error {
		var found element
		if err := d.execute(ctx, fmt.Sprintf(findMarked, mark), &found); err != nil {
			return err
		}
		if found.ID == "" {
			return engine.ErrGone
		}
		return commands(url.PathEscape(found.ID))
	})
}

func (t *tab) Child(ctx context.Context, frame engine.Frame, owner engine.Handle) (engine.Frame, error) {
	var child engine.Frame
	err := t.withElement(ctx, frame, owner, func(id string) error {
		child = frame + engine.Frame(id+"/")
		return nil
	})
	return child, err
}

func (t *tab) SetFiles(ctx context.Context, frame engine.Frame, input engine.Handle, paths []string) error {
	t.forgetLoad()
	// WebDriver adds to the files that an input has.
	if _, err := t.Eval(ctx, frame, fmt.Sprintf(`(%s ?? {}).value = ""`, input.Expression())); err != nil {
		return err
	}
	return t.withElement(ctx, frame, input, func(id string) error {
		return t.browser.driver.command(ctx, "element/"+id+"/value", params{"text": strings.Join(paths, "\n")}, nil)
	})
}
