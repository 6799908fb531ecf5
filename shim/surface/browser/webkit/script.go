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
const findMarked = `const [mark] = arguments, roots = [document];
for (const root of roots) {
	for (const element of root.querySelectorAll("*")) {
		if (element.hasAttribute(mark)) return element.removeAttribute(mark), element;
		if (element.shadowRoot) roots.push(element.shadowRoot);
	}
}
return null`

// Child names a frame by the elements that lead to it, an expression to a line.
func (t *tab) Child(_ context.Context, frame engine.Frame, owner engine.Handle) (engine.Frame, error) {
	return frame + engine.Frame(owner.Expression()+"\n"), nil
}

func owners(frame engine.Frame) []string {
	return strings.FieldsFunc(string(frame), func(r rune) bool { return r == '\n' })
}

func (t *tab) Eval(ctx context.Context, frame engine.Frame, expression string) (string, error) {
	return t.eval(ctx, "run", owners(frame), expression)
}

func (t *tab) EvalClipboard(ctx context.Context, expression string) (string, error) {
	return t.eval(ctx, "runWithClipboard", nil, expression)
}

// eval sends the script only to a world that lacks it.
func (t *tab) eval(ctx context.Context, method string, owners []string, expression string) (string, error) {
	for _, prelude := range []string{"if (!" + engine.Global + ") return", t.browser.host.Script} {
		var result *string
		if err := t.call(ctx, method, params{"owners": owners, "body": "{" + prelude + "\n} return (" + expression + "\n)"}, &result); err != nil {
			return "", err
		}
		if result != nil {
			return *result, nil
		}
	}
	return "", engine.ErrGone
}

func (t *tab) Evaluate(ctx context.Context, source, format string) (string, error) {
	t.forgetLoad()
	var result string
	err := t.call(ctx, "evaluate", params{"source": source, "format": format}, &result)
	return result, err
}

// refer gives the driver's reference to an element of the frame that the driver
// is in. Script worlds share only the DOM, so the element is passed by a mark.
func (t *tab) refer(ctx context.Context, owners []string, expression string) (found element, err error) {
	mark := "data-" + strings.ToLower(rand.Text())
	if _, err = t.eval(ctx, "run", owners, fmt.Sprintf(`String(%s?.setAttribute(%q, ""))`, expression, mark)); err == nil {
		err = t.browser.driver.command(ctx, "execute/sync", params{"script": findMarked, "args": []string{mark}}, &found)
	}
	if err == nil && found.ID == "" {
		err = engine.ErrGone
	}
	return found, err
}

func (t *tab) SetFiles(ctx context.Context, frame engine.Frame, input engine.Handle, paths []string) error {
	t.forgetLoad()
	d, path := t.browser.driver, owners(frame)
	return d.at(ctx, t.id, func() error {
		for depth, owner := range path {
			d.tab = "" // so that the next command starts from the top again
			found, err := t.refer(ctx, path[:depth], owner)
			if err == nil {
				err = d.command(ctx, "frame", params{"id": found}, nil)
			}
			if err != nil {
				return err
			}
		}
		found, err := t.refer(ctx, path, input.Expression())
		if err == nil {
			// WebDriver adds to the files that an input has.
			_, err = t.Eval(ctx, frame, input.Expression()+`.value = ""`)
		}
		if err != nil {
			return err
		}
		return d.command(ctx, "element/"+url.PathEscape(found.ID)+"/value", params{"text": strings.Join(paths, "\n")}, nil)
	})
}
