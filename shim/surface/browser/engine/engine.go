// Package engine is what the browser surface needs from a browser's automation
// protocol, and the parts that several protocols share.
//
// An engine translates and nothing more. Selectors, refs, waiting, time limits,
// URL checks, fencing and recovery all belong to package browser.
//
// Every method may be called from several goroutines, though input, navigation
// and tab changes come one at a time (Tab.Stop and Tab.Answer excepted). Every
// method returns context.Cause(ctx) as soon as ctx ends, even if the browser has
// not answered, and leaves the connection usable. That is how dialogs, time
// limits and takeovers interrupt a call, so an engine sets no timeouts itself.
// Error texts may quote a page: the caller bounds and fences them.
package engine

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
)

// Places in the guest. They exist, and belong to its user, when the browser starts.
const (
	// StateDir is for profiles, policies and whatever else an engine keeps.
	StateDir = guest.Home + "/.rig"
	// HomePath is the home page, a static document.
	HomePath = StateDir + "/home.html"
	// HomeURL is the only file: address that a tab may show.
	HomeURL = "file://" + HomePath
	// DownloadDir is where downloads land, unprompted and never overwriting.
	DownloadDir = guest.Home + "/Downloads"
	// DropDir is where files sent to the rig land.
	DropDir = "/tmp/cc-drops"
)

// BlankURL is an empty document with an origin of its own.
const BlankURL = "about:blank"

// Engine is one kind of browser.
type Engine interface {
	Setup() Setup
	// Connect takes control of the running browser, which has at least one tab.
	// While the browser is starting the caller retries any error. The browser may
	// be a clone of one on which Browser.Close was called, so whatever Connect must
	// find again lives in the guest. This is on the path of opening a rig: keep it
	// to few round trips. ctx bounds only the connecting.
	Connect(ctx context.Context, host Host) (Browser, error)
}

// Setup says how to install and start a browser.
type Setup struct {
	Name rig.Engine
	// Packages and Script (run as root) go into the pack, beside fonts and sound.
	// Changing either rebuilds it, which takes minutes; changing the rest rebuilds
	// only the snapshot. So link a policy folder into StateDir in Script, and put
	// the policy in Files.
	Packages []string
	Script   string
	// Files are written as the user before each start, by absolute path.
	Files map[string]string
	// Argv runs as the user, in the background. To restart the browser, it is
	// killed with all that it started and run again, over the same profile.
	Argv []string
	Env  rig.Env
	// Ports are the loopback ports that automation listens on. None of the user's
	// processes can connect to them, or to the guest agent; only Host.Guest can. For
	// those processes, any other port of 127.0.0.1 is the conversation's terminal's.
	Ports  []uint16
	Limits Limits
}

// Limits are what an engine cannot do. Each becomes a note on the results that
// it affects.
type Limits struct {
	// NoConsole: the browser has no feed, so Events.Logged come from a hook that the
	// engine puts on console.* at the start of each document.
	NoConsole bool
	// NoSelectMenu: a click does not open a <select>.
	NoSelectMenu bool
	// NoFrameDrag: HTML drag and drop does not cross the edge of a frame.
	NoFrameDrag bool
	// MaxPaintSide and MaxPaintPixels, unless 0, bound the page that is painted in one piece.
	MaxPaintSide, MaxPaintPixels int
}

// Host is what an engine is given.
type Host struct {
	// Guest reaches the automation port, through Dial.
	Guest  *guest.Client
	Events Events
	// Script is JavaScript statements that define the global named by Global.
	// Running it again in the same world does nothing. See Tab.Eval.
	Script string
}

// Browser is a connection to a running browser.
type Browser interface {
	// Tabs lists the top-level pages. It should answer while one of them hangs or
	// shows a dialog, with the last address and title known.
	Tabs(ctx context.Context) ([]TabInfo, error)
	// Tab gives the tab with that id, or ErrGone.
	Tab(ctx context.Context, id string) (Tab, error)
	// NewTab opens a tab on BlankURL and gives its id.
	NewTab(ctx context.Context) (string, error)
	// CloseTab closes a tab, even one that has crashed, hangs or shows a dialog,
	// and asks the page nothing. It is never given the last tab.
	CloseTab(ctx context.Context, id string) error
	// Reseed is called once on a clone of a snapshot, before it leaves the home
	// page. Afterwards Math.random, crypto.getRandomValues and TLS must differ from
	// every other clone's, and the same tab shows HomeURL. It reports no events for
	// what it ends. ErrRestart has the caller restart the whole browser instead.
	Reseed(ctx context.Context) error
	// Trust has pages' connections trust a certificate authority. It is called
	// before the browser leaves the home page, and again after a restart.
	Trust(ctx context.Context, certificate *pem.Block) error
	// DropWorkers removes every service worker and empties the Cache API. Cookies
	// and other storage stay.
	DropWorkers(ctx context.Context) error
	// Done is closed once the connection is lost. The caller then restarts the browser.
	Done() <-chan struct{}
	// Close lets go of the browser and leaves it running, ready for another
	// Connect. It must return quickly even if the machine is gone.
	Close() error
}

// TabInfo describes a tab.
type TabInfo struct{ ID, URL, Title string }

// Errors that callers branch on.
var (
	// ErrGone says that the tab, frame, document or element no longer exists, or
	// that the document was replaced during the call.
	ErrGone = errors.New("the page changed or closed")
	// ErrScriptless is ErrGone for a frame that the engine cannot enter because
	// nothing may run in it.
	ErrScriptless = fmt.Errorf("the frame runs no scripts: %w", ErrGone)
	// ErrDisconnected says that the connection to the browser is lost.
	ErrDisconnected = errors.New("the connection to the browser is lost")
	// ErrNoHistory says that the history has no entry at that distance.
	ErrNoHistory = errors.New("the history has no such entry")
	// ErrRestart asks for the browser to be restarted.
	ErrRestart = errors.New("the browser must be restarted")
)

// LoadError is a navigation that showed no document of the site's: the network
// failed, or it was stopped. An HTTP error status is not one.
type LoadError struct {
	// URL is the address that failed, after redirects, if the engine knows it.
	URL string
	// Reason is the browser's own word, such as net::ERR_NAME_NOT_RESOLVED.
	Reason string
}

func (e *LoadError) Error() string { return e.Reason }

// ScriptError is an exception that JavaScript threw.
type ScriptError struct{ Message string }

func (e *ScriptError) Error() string { return e.Message }
