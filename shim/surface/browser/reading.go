package browser

import (
	"context"
	"slices"
	"time"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// readingLife bounds how long a change that no revision shows, such as one of
// style alone, stays out of the later parts of an extract.
const readingLife = 30 * time.Second

// reading is the browser's own tree of an extract that takes several parts.
// Without it, each part would cost as much as the whole. Any action ends it.
type reading struct {
	revision  string
	root      engine.Handle
	taken     time.Time
	nodes     []engine.Node
	passwords []string
}

// nativeNodes gives the browser's own tree, or the one that this extract began
// with if the document is as it was.
func (r *renderer) nativeNodes(ctx context.Context, native engine.Accessible, root place, page survey) ([]engine.Node, error) {
	tree := r.reading.Load()
	if r.resumed && tree != nil && tree.revision == page.Revision && tree.root == root.handle && time.Since(tree.taken) < readingLife {
		r.passwords = append(r.passwords, tree.passwords...)
	} else {
		nodes, err := promptly(ctx, func(ctx context.Context) ([]engine.Node, error) {
			return native.Tree(ctx, root.scope.id(), root.handle)
		})
		if err != nil {
			return nil, err
		}
		tree = &reading{revision: page.Revision, root: root.handle, taken: time.Now(), nodes: nodes, passwords: slices.Clone(r.passwords)}
	}
	if r.outermost == nil {
		r.outermost = tree
	}
	// Rendering alters the nodes.
	return slices.Clone(tree.nodes), nil
}
