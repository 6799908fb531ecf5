package chromium

import (
	"context"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// copyOperation is the one thing that a page may do with dropped files.
const copyOperation = 1

// catchDrop takes a drop that the page leaves, which Chromium would open in a new tab.
const catchDrop = `{
	const dropped = new AbortController();
	for (const type of ["dragover", "drop"]) addEventListener(type, (event) => {
		const [target] = event.composedPath();
		if (event.dataTransfer.types.includes("Files") && target.type !== "file" && !target.isContentEditable) event.preventDefault();
		if (type === "drop") dropped.abort();
	}, {signal: dropped.signal});
} ""`

var _ engine.DropTarget = (*tab)(nil)

func (t *tab) DropFiles(ctx context.Context, x, y int, paths []string) error {
	if _, err := t.Eval(ctx, engine.Top, catchDrop); err != nil {
		return err
	}
	data := object{"items": []object{}, "files": paths, "dragOperationsMask": copyOperation}
	for _, kind := range []string{"dragEnter", "dragOver", "drop"} {
		if err := t.call(ctx, t.main.id, "Input.dispatchDragEvent", object{"type": kind, "x": x, "y": y, "data": data}, nil); err != nil {
			return err
		}
	}
	return nil
}
