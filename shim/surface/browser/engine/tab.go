package engine

import (
	"context"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
)

// Frame names a frame of a tab, in the engine's own terms.
type Frame string

// Top is a tab's top-level frame.
const Top Frame = ""

// Handle names an element of one document. The script makes and checks them.
type Handle string

// Global is the object that Host.Script defines. Engines use two of its
// functions: element(handle), which gives the element or null, and
// handle(element).
const Global = "globalThis.__rig"

// Expression is JavaScript that gives the element, or null, in Tab.Eval's world.
func (h Handle) Expression() string { return Global + ".element(" + Quote(string(h)) + ")" }

// Tab is one top-level page.
type Tab interface {
	// Show brings the tab to the front, with focus, and makes its viewport exactly
	// that many CSS pixels at a scale of 1. It is called before a tab is first
	// driven, on each switch to it, and to resize it.
	Show(ctx context.Context, viewport rig.Display) error

	// Navigate, Reload and Traverse return once the new document has been parsed
	// (DOMContentLoaded), or at once if the document stays, as with a fragment. A
	// navigation that the page replaces with another is followed. One that ends in
	// a download, reported to Events first, or a 204 is a success. One that fails
	// or is stopped is a *LoadError. url is http, https, HomeURL or BlankURL.
	Navigate(ctx context.Context, url string) error
	Reload(ctx context.Context, hard bool) error
	// Traverse gives ErrNoHistory, and stays, if there is no entry delta away.
	Traverse(ctx context.Context, delta int) error
	// Stop ends loading. A waiting Navigate then returns.
	Stop(ctx context.Context) error
	// Settle is called after each input or script that might have had effects, in
	// the frame named. If those began a navigation of the tab it waits as Navigate
	// does, and reports true. Otherwise it returns at once, without sleeping. An
	// engine that has no events looks here for dialogs and for new or closed tabs,
	// and reports them before it returns.
	Settle(ctx context.Context, frame Frame) (navigated bool, err error)

	// Eval evaluates an expression in the frame's current document, in an isolated
	// world if the engine has them, awaits it, and gives the string that results.
	// It runs Host.Script first if that world has not yet. It must work whatever
	// the page's Content-Security-Policy, and not hold up other calls while it
	// awaits, if the protocol allows; no promise here takes over a second. A throw
	// is a *ScriptError.
	Eval(ctx context.Context, frame Frame, expression string) (string, error)
	// EvalClipboard is Eval in Top with the user activation and the permissions
	// that navigator.clipboard needs. Pages should not keep those permissions.
	EvalClipboard(ctx context.Context, expression string) (string, error)
	// Evaluate runs source as a script in the page's own world in Top, awaits its
	// value, passes that to the JavaScript function whose text is format, and gives
	// the string that format returns. A throw is a *ScriptError.
	Evaluate(ctx context.Context, source, format string) (string, error)
	// Child gives the frame inside an iframe or frame element, of any origin.
	Child(ctx context.Context, frame Frame, owner Handle) (Frame, error)

	// Input sends trusted events in order, and returns once the page has handled
	// them. Keys and buttons stay down between calls, and held modifier keys apply
	// to what follows.
	Input(ctx context.Context, events []Input) error
	// SetFiles points a file input at files in the guest, in place of those that it
	// had, and fires its input and change events.
	SetFiles(ctx context.Context, frame Frame, input Handle, paths []string) error
	// Answer closes the tab's dialog. text is for a prompt; nil keeps its default.
	Answer(ctx context.Context, accept bool, text *string) error

	// Screenshot captures the viewport, or clip if that is not nil, showing every
	// input that has returned. The picture is JPEG at still.Quality or PNG, in the
	// base64 that the browser gave.
	Screenshot(ctx context.Context, clip *Clip) (still.Encoded, error)
}

// Clip is a part of the document, in CSS pixels from its top left corner.
type Clip struct {
	X, Y, Width, Height int
	// Beyond is set if the part may reach outside the viewport.
	Beyond bool
	// Stitch is set if the page is past the engine's Limits on painting.
	Stitch bool
	// Scale is the magnification wanted. An engine may ignore it.
	Scale float64
}

// Inserter is a Tab that can put text at the caret as an input method would.
// Other tabs get the script's execCommand("insertText").
type Inserter interface {
	Insert(ctx context.Context, text string) error
}

// DropTarget is a Tab whose page can get a real drop of files.
type DropTarget interface {
	// DropFiles drags files of the guest's to a point of the viewport, and lets go.
	DropFiles(ctx context.Context, x, y int, paths []string) error
}

// Fetcher is a Tab that knows which of its requests are under way.
type Fetcher interface {
	// AwaitFetches returns once the fetch and XMLHttpRequest calls that began after
	// since have ended, and reports whether it had to wait.
	AwaitFetches(ctx context.Context, since time.Time) (waited bool, err error)
}

// Accessible is a Tab with a real accessibility tree. Other tabs get one that
// the script derives from the DOM.
type Accessible interface {
	// Tree gives the tree of one frame's document, or of root if that is not empty.
	// Its nodes' IDs are the engine's own.
	Tree(ctx context.Context, frame Frame, root Handle) ([]Node, error)
	// Adopt turns a node's ID into a handle, or gives ErrGone. An ID must never
	// come to mean another element, in any document.
	Adopt(ctx context.Context, frame Frame, id string) (Handle, error)
}

// Roles that are not ARIA's.
const (
	// RoleText is a run of text, held in Name.
	RoleText = "text"
	// RoleFrame is an iframe. Its document is a tree of its own.
	RoleFrame = "iframe"
)

// Node is one line of an accessibility tree, which is a list in document order.
type Node struct {
	// Depth is greater than that of the node's parent.
	Depth int    `json:"d"`
	Role  string `json:"r"`
	Name  string `json:"n"`
	// Value is empty for a password field.
	Value string `json:"v"`
	// States are such as "checked", "disabled" and "level=2".
	States []string `json:"s"`
	// URL is a link's target.
	URL string `json:"u"`
	// ID names the element. It is empty for text.
	ID string `json:"i"`
	// Focusable marks an element that takes input whatever its role.
	Focusable bool `json:"f"`
}
