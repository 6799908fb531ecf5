package chromium

import (
	"context"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// copyOperation is the one thing that a page may do with dropped files.
const copyOperation = 1

var _ engine.DropTarget = (*tab)(nil)

func (t *tab) DropFiles(ctx context.Context, x, y int, paths []string) error {
	data := object{"items": []object{}, "files": paths, "dragOperationsMask": copyOperation}
	for _, kind := range []string{"dragEnter", "dragOver", "drop"} {
		if err := t.call(ctx, t.main.id, "Input.dispatchDragEvent", object{"type": kind, "x": x, "y": y, "data": data}, nil); err != nil {
			return err
		}
	}
	return nil
}
