package browser

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	maxIndent    = 40
	maxNesting   = 1000
	maxNameBytes = 1000
	maxLinkBytes = 200
	maxNodeID    = 128
	// nodeBytes is about what a node and its branch take, beside their texts.
	nodeBytes = 80
	// derivedSlack allows for the text that the renderer drops as repeated.
	derivedSlack = 4
	// maxNativeElements bounds what a browser is asked to make its own tree of. It
	// cannot stop part way, and the page hangs meanwhile.
	maxNativeElements = 20000
	// derivedPrefix marks the ID of a derived node, which is its element's handle.
	derivedPrefix = "="
)

const (
	derivedNote = "This engine's protocol offers no accessibility tree; this one is derived from the DOM."
	largeNote   = "The page is too large for the browser's own accessibility tree, so this one is derived from the DOM; selector or ref narrows it."
)

// tree renders the accessibility tree of root, through its frames.
func (a *action) tree(ctx context.Context, root place, limit int, args *rig.ExtractArgs) (content, error) {
	r := renderer{action: a, limit: limit, resumed: args.Offset > 0, sieve: newSieve(args.Sieve)}
	err := r.document(ctx, root, 0)
	r.writeFound()
	if len(r.text) <= pageBytes {
		r.outermost = nil
	}
	a.reading.Store(r.outermost)
	return content{Text: string(r.text), Cut: r.cut, Secrets: r.passwords}, err
}

// branch is a node with the children that are worth a line.
type branch struct {
	*engine.Node
	children []branch
}

// grow nests the nodes deeper than depth, from the start of the list, and gives
// the rest. It leaves out what says nothing: bare containers, and text that
// repeats its parent's name.
func grow(nodes []engine.Node, depth, nesting int) (branches []branch, rest []engine.Node) {
	for len(nodes) > 0 && nodes[0].Depth > depth {
		b := branch{Node: &nodes[0]}
		if nodes = nodes[1:]; nesting < maxNesting {
			b.children, nodes = grow(nodes, b.Depth, nesting+1)
		}
		b.children = mergeText(b.children)
		b.Name = squeeze(b.Name)
		text, onlyText := b.soleText()
		switch {
		case b.Role == engine.RoleText && b.Name == "":
		case b.Role == "generic" && b.Name == "" && !b.Focusable && !onlyText:
			branches = append(branches, b.children...)
		default:
			if onlyText && sameLetters(text, b.Name) {
				b.children = nil
			}
			branches = append(branches, b)
		}
	}
	return branches, nodes
}

// mergeText joins runs of text that stand side by side.
func mergeText(branches []branch) []branch {
	merged := branches[:0]
	for i := 0; i < len(branches); {
		b, end := branches[i], i+1
		for b.Role == engine.RoleText && end < len(branches) && branches[end].Role == engine.RoleText {
			end++
		}
		if end > i+1 {
			parts := make([]string, 0, end-i)
			for _, part := range branches[i:end] {
				parts = append(parts, part.Name)
			}
			b.Name = strings.Join(parts, " ")
		}
		merged, i = append(merged, b), end
	}
	return merged
}

func (b branch) soleText() (string, bool) {
	if len(b.children) == 1 && b.children[0].Role == engine.RoleText {
		return b.children[0].Name, true
	}
	return "", false
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func sameLetters(a, b string) bool {
	return a == b || strings.ReplaceAll(a, " ", "") == strings.ReplaceAll(b, " ", "")
}

type renderer struct {
	*action
	sieve
	limit  int
	text   []byte
	cut    bool
	frames int
	// gathered is the memory that the frames' nodes take.
	gathered int
	// passwords are what the password fields hold.
	passwords []string
	// resumed is set for a part of an extract other than the first.
	resumed   bool
	outermost *reading
}

type survey struct {
	Elements  int      `json:"elements"`
	Passwords []string `json:"passwords"`
	// Revision differs between documents, and after any change to one's DOM.
	Revision string `json:"revision"`
}

func (r *renderer) nodes(ctx context.Context, root place) ([]engine.Node, error) {
	var page survey
	if err := r.call(ctx, root.scope.id(), "survey", params{"handle": root.handle}, &page); err != nil {
		return nil, err
	}
	// A browser's own tree shows a password once the page has revealed its field.
	r.passwords = append(r.passwords, page.Passwords[:min(len(page.Passwords), maxSecrets)]...)
	native, ok := r.tab.(engine.Accessible)
	switch {
	case !ok:
		r.noteOnce(derivedNote)
	case r.InViewport: // Only the DOM knows where things are.
	case page.Elements > maxNativeElements:
		r.noteOnce(largeNote)
	default:
		return r.nativeNodes(ctx, native, root, page)
	}
	var derived struct {
		Nodes []engine.Node `json:"nodes"`
		Cut   bool          `json:"cut"`
	}
	err := r.call(ctx, root.scope.id(), "tree", params{"handle": root.handle, "limit": r.reach(), "inViewport": r.InViewport}, &derived)
	r.cut = r.cut || derived.Cut
	for i, node := range derived.Nodes {
		if node.ID != "" {
			derived.Nodes[i].ID = derivedPrefix + node.ID
		}
	}
	return derived.Nodes, err
}

func (r *renderer) document(ctx context.Context, root place, indent int) error {
	nodes, err := r.nodes(ctx, root)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		r.gathered += nodeBytes + weigh(node.Role, node.Name, node.Value, node.URL, node.ID) + weigh(node.States...)
	}
	branches, _ := grow(nodes, -1, 0)
	return r.write(ctx, root.scope, mergeText(branches), indent)
}

func (r *renderer) write(ctx context.Context, in *scope, branches []branch, indent int) error {
	if r.Depth > 0 && indent >= r.Depth && len(branches) > 0 {
		r.noteOnce("The tree goes deeper; raise depth, or narrow it with ref.")
		return nil
	}
	for _, b := range branches {
		if len(r.text) > r.limit {
			r.cut = true
			return nil
		}
		err := r.write(ctx, in, r.visit(in, b, indent), indent+1)
		if err == nil && b.Role == engine.RoleFrame {
			err = r.frame(ctx, in, b.ID, indent+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *renderer) frame(ctx context.Context, in *scope, node string, indent int) error {
	if r.frames++; r.frames > maxFrames || r.gathered+weigh(r.passwords...) > maxGatheredBytes {
		r.cut = true
		return nil
	}
	owner, err := r.adopt(ctx, in, node)
	if err == nil {
		in, err = r.enter(ctx, place{scope: in, handle: owner})
	}
	if err == nil {
		err = r.document(ctx, place{scope: in}, indent)
	}
	if errors.Is(err, engine.ErrGone) {
		return nil
	}
	return err
}

// line writes one node, and gives the children that need lines of their own.
func (r *renderer) line(in *scope, b branch, indent int) []branch {
	for range min(indent, maxIndent) {
		r.text = append(r.text, "  "...)
	}
	r.text = append(append(r.text, "- "...), squeeze(clip(b.Role, 40))...)
	value, children := squeeze(clip(b.Value, maxNameBytes)), b.children
	if value != "" && b.Role == "textbox" && (r.secrets.isShort(b.Value) || slices.Contains(r.passwords, b.Value)) {
		value = hiddenSecret
	}
	if b.Role == engine.RoleText {
		value = clip(b.Name, r.limit)
	} else if b.Name != "" {
		r.text = strconv.AppendQuoteToGraphic(append(r.text, ' '), clip(b.Name, maxNameBytes))
	}
	for _, state := range b.States[:min(len(b.States), 10)] {
		r.text = append(append(append(r.text, " ["...), squeeze(clip(state, 20))...), ']')
	}
	if b.ID != "" && len(b.ID) <= maxNodeID {
		r.text = append(strconv.AppendInt(append(r.text, " [ref=e"...), int64(r.refs.assign(r.tabID, in, b.ID)), 10), ']')
	}
	if b.URL != "" {
		r.text = append(append(r.text, " -> "...), squeeze(clip(b.URL, maxLinkBytes))...)
	}
	if text, ok := b.soleText(); ok && (value == "" || value == text) {
		value, children = clip(text, r.limit), nil
	}
	if value != "" {
		r.text = append(append(r.text, ": "...), value...)
	}
	r.text = append(r.text, '\n')
	return children
}
