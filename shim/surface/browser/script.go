package browser

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

var (
	//go:embed page/elements.js
	elementsJS string
	//go:embed page/waiting.js
	waitingJS string
	//go:embed page/actions.js
	actionsJS string
	//go:embed page/press.js
	pressJS string
	//go:embed page/tree.js
	treeJS string
	//go:embed page/extract.js
	extractJS string
	//go:embed page/clipboard.js
	clipboardJS string
	//go:embed page/main.js
	mainJS string
	//go:embed page/format.js
	formatJS string
	//go:embed page/storage.js
	storageJS string
	//go:embed page/values.js
	valuesJS string

	// pageScript is the one script that every engine runs in its pages.
	pageScript = `if (!Object.hasOwn(globalThis, "__rig")) (() => {"use strict";` + "\n" +
		elementsJS + waitingJS + actionsJS + pressJS + treeJS + extractJS + clipboardJS + mainJS + "})();\n"
)

const scriptlessNote = "This engine cannot look into a frame that runs no scripts, so one was left out; a screenshot shows it."

// params are the arguments of one of the script's methods.
type params map[string]any

// call runs a method of the script in a frame. Its error may be a *problem.
func (a *action) call(ctx context.Context, frame engine.Frame, method string, args params, result any) error {
	return a.callWith(ctx, method, args, result, func(ctx context.Context, expression string) (string, error) {
		return a.tab.Eval(ctx, frame, expression)
	})
}

func (a *action) callWith(ctx context.Context, method string, args params, result any, eval func(context.Context, string) (string, error)) error {
	encoded, err := json.Marshal(args, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return fmt.Errorf("encode %s: %w", method, err)
	}
	answer, err := promptly(ctx, func(ctx context.Context) (string, error) {
		return eval(ctx, fmt.Sprintf("%s.call(%q,%s)", engine.Global, method, encoded))
	})
	if errors.Is(err, engine.ErrScriptless) && !slices.Contains(a.notes, scriptlessNote) {
		a.notes = append(a.notes, scriptlessNote)
	}
	if err != nil {
		return err
	}
	if result == nil {
		result = new(jsontext.Value)
	}
	reply := struct {
		Value   any    `json:"value"`
		Problem string `json:"problem"`
		Detail  string `json:"detail"`
	}{Value: result}
	if err := engine.Unmarshal([]byte(answer), &reply); err != nil {
		return fmt.Errorf("read the page's answer: %w", err)
	}
	if reply.Problem != "" {
		return &problem{code: reply.Problem, detail: reply.Detail}
	}
	return nil
}

// maxRereads bounds the attempts at reading a page that keeps replacing itself.
const maxRereads = 5

// reread repeats a read that a navigation has cut short.
func reread(read func() error) (err error) {
	for range maxRereads {
		if err = read(); !errors.Is(err, engine.ErrGone) {
			break
		}
	}
	return err
}

// read calls a method that changes nothing, in the top frame.
func (a *action) read(ctx context.Context, method string, result any) error {
	return reread(func() error { return a.call(ctx, engine.Top, method, nil, result) })
}

// promptly gives one call of the engine the time that a working page needs.
func promptly[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, hangLimit, errHung)
	defer cancel()
	return call(ctx)
}

// promptlyDo is promptly for a call with no result.
func promptlyDo(ctx context.Context, call func(context.Context) error) error {
	_, err := promptly(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	return err
}
