package browser

import (
	"strconv"
	"sync"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// maxRefs bounds the refs of one generation. Two generations are kept.
const maxRefs = 100_000

// scope is a frame, with the way to it from the top one, which is nil.
type scope struct {
	frame  engine.Frame
	parent *scope
	// owner is the frame's element, in parent.
	owner engine.Handle
}

func (s *scope) id() engine.Frame {
	if s == nil {
		return engine.Top
	}
	return s.frame
}

// place is an element, or a whole document if handle is empty.
type place struct {
	scope  *scope
	handle engine.Handle
}

// refKey identifies a node of a tree. A node's id never serves two documents.
type refKey struct {
	tab   string
	frame engine.Frame
	node  string
}

type refEntry struct {
	refKey
	scope *scope
}

type refGeneration struct {
	numbers map[refKey]int
	entries map[int]refEntry
}

// refTable numbers the elements that extracts have listed. No number is used twice.
type refTable struct {
	mu         sync.Mutex
	last       int
	young, old refGeneration
}

func (t *refTable) assign(tab string, in *scope, node string) int {
	key := refKey{tab: tab, frame: in.id(), node: node}
	t.mu.Lock()
	defer t.mu.Unlock()
	if number, ok := t.young.numbers[key]; ok {
		return number
	}
	number, ok := t.old.numbers[key]
	if !ok {
		t.last++
		number = t.last
	}
	if t.young.numbers == nil || len(t.young.numbers) == maxRefs {
		t.old, t.young = t.young, refGeneration{numbers: map[refKey]int{}, entries: map[int]refEntry{}}
	}
	t.young.numbers[key], t.young.entries[number] = number, refEntry{refKey: key, scope: in}
	return number
}

// find takes a ref in the form that rig.Target leaves it.
func (t *refTable) find(tab, ref string) (refEntry, error) {
	number, _ := strconv.Atoi(ref[1:])
	t.mu.Lock()
	defer t.mu.Unlock()
	entry, ok := t.young.entries[number]
	if !ok {
		entry, ok = t.old.entries[number]
	}
	switch {
	case number > t.last:
		return entry, rig.Errorf(rig.ActionFailed, "no extract has given the ref %s; use extract a11y for refs", ref)
	case !ok || entry.tab != tab:
		return entry, &problem{code: stale}
	}
	return entry, nil
}
