package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rigs/rigs/shim/cdp"
	"github.com/rigs/rigs/shim/devdomain"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	// hangLimit is how long a page may leave a call unanswered, and loadLimit how
	// long it may take to load.
	hangLimit = 30 * time.Second
	loadLimit = time.Minute
)

// What interrupts an action.
var (
	errHung      = errors.New("the page stopped answering")
	errCrashed   = errors.New("the page crashed")
	errTabClosed = errors.New("the tab closed")
	errDialog    = errors.New("a dialog is open")
)

// lock is a mutex that a context can give up on.
type lock chan struct{}

func (l lock) take(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l lock) release() { <-l }

type driver struct {
	engine  engine.Engine
	setup   engine.Setup
	guest   *guest.Client
	denied  func() []rig.Denial
	roots   []byte
	sites   atomic.Pointer[devdomain.Sites]
	journal *journal
	refs    refTable
	secrets secrets
	// loads counts the waits for a navigation, which can hold other calls up.
	loads   atomic.Int32
	stage   *stage
	stills  still.Aim
	reading atomic.Pointer[reading]
	// decoding is held while an action has a picture's pixels, which take far more than its file.
	decoding sync.Mutex
	// privateClipboard is set from the end of a private takeover until the clipboard is empty.
	privateClipboard atomic.Bool
	// ranCode is set if a caller's code has run since the last purge.
	ranCode atomic.Bool
	// forked is set if the machine, or one that it continues, is a copy of a used one.
	forked bool

	// turn is held by the one action that may change the page. It guards these.
	turn    lock
	pointer point
	// pressedIn is the tab in which the left button is down, if any.
	pressedIn string

	// steering is held to change the browser or the current tab, and guards these.
	steering lock
	tab      engine.Tab
	tabID    string
	seeded   bool
	// movedUnseen is set if a Watch has replaced the tab since the last action.
	movedUnseen bool

	mu sync.Mutex // guards the rest
	// browser changes under steering too, so either lock allows reading it.
	browser  engine.Browser
	viewport rig.Display
	scripts  map[*cdp.Relay]struct{}
	// scriptViewport, unless zero, is the size that a script gave the tab it works in.
	scriptViewport rig.Display
}

func newDriver(e engine.Engine, m surface.Machine) *driver {
	return &driver{
		engine: e, setup: e.Setup(), guest: m.Guest, denied: m.Denied, journal: newJournal(), stage: newStage(), stills: still.Aim{Screen: "viewport"},
		turn: make(lock, 1), steering: make(lock, 1), viewport: *rig.Model{Kind: rig.Browser}.Defaults().Display,
		scripts: map[*cdp.Relay]struct{}{},
	}
}

func (d *driver) Close() error {
	d.mu.Lock()
	browser := d.browser
	d.mu.Unlock()
	return browser.Close()
}

func (d *driver) display() rig.Display {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.scriptViewport, d.viewport)
}

// action is one verb at work, on the tab that was current when it began.
type action struct {
	*driver
	browser engine.Browser
	tab     engine.Tab
	tabID   string
	screen  rig.ScreenArgs
	started time.Time
	verb    string
	// live is set for a person's input, which waits for nothing that it sets going.
	live bool
	// moved is set if the tab is not the one that the last action left current.
	moved bool
	// behind is set if the tab is not the current one.
	behind bool
	// acted is set once the verb's effect has been sent to the page.
	acted bool
	notes []string
}

func (a *action) note(format string, args ...any) {
	a.notes = append(a.notes, fmt.Sprintf(format, args...))
}

func (a *action) noteOnce(text string) {
	if !slices.Contains(a.notes, text) {
		a.notes = append(a.notes, text)
	}
}

func (d *driver) Act(ctx context.Context, call surface.Call) (rig.Result, error) {
	verb := call.Action.Verb
	screen, ok := call.Action.Args.(interface{ Screen() *rig.ScreenArgs })
	if !ok {
		return rig.Result{}, rig.Errorf(rig.Unsupported, "a browser has no verb %s", verb.Name)
	}
	if _, interrupts := call.Action.Args.(*rig.StopLoadingArgs); !verb.Observation && !interrupts {
		if err := d.turn.take(ctx); err != nil {
			return rig.Result{}, err
		}
		defer d.turn.release()
		defer d.reading.Store(nil)
	}
	defer d.stage.enter(call)()
	a, err := d.begin(ctx, !verb.Observation)
	if err != nil {
		return rig.Result{}, d.failure(ctx, err, nil)
	}
	a.screen, a.verb, a.live = *screen.Screen(), verb.Name, call.Live
	result, err := a.perform(ctx, call.Action)
	if err != nil {
		return rig.Result{}, d.failure(ctx, err, a.notes)
	}
	if a.live {
		return result, nil // The reports are kept for the agent.
	}
	if result.Image != nil {
		result.Display = new(d.display())
	}
	result.Notes = slices.Concat(a.notes, d.reports())
	return result, nil
}

// perform runs the verb in its tab, and takes any still there.
func (a *action) perform(ctx context.Context, act rig.Action) (result rig.Result, err error) {
	leave, err := a.visit(ctx, act)
	defer leave()
	if size := a.display(); err == nil {
		err = a.stills.Expect(a.screen, func() (image.Point, error) { return image.Pt(size.Width, size.Height), nil })
	}
	if err == nil {
		result, err = a.attempt(ctx, act)
	}
	if err != nil {
		return rig.Result{}, a.recover(ctx, err)
	}
	if a.screen.Screenshot && result.Image == nil && !a.live {
		a.addStill(ctx, &result)
	}
	return result, nil
}

// attempt runs the verb, as far as dialogs and the state of the tab allow.
func (a *action) attempt(ctx context.Context, act rig.Action) (rig.Result, error) {
	if result, handled, err := a.runAside(ctx, act.Args); handled {
		return result, err
	}
	switch act.Args.(type) {
	case *rig.NavigateArgs, *rig.TabArgs, *rig.SetViewportArgs:
	default:
		if a.moved && !act.Verb.Observation && !a.live {
			return rig.Result{}, rig.Errorf(rig.ActionFailed, "the action did not run, because the page that it was meant for is gone")
		}
	}
	switch act.Args.(type) {
	case *rig.NavigateArgs, *rig.ReloadArgs, *rig.HistoryArgs:
		if err := a.dismissDialog(ctx); err != nil {
			return rig.Result{}, err
		}
	}
	watched, stop := a.journal.watch(ctx, a.tabID)
	defer stop()
	if watched.Err() != nil {
		return rig.Result{}, context.Cause(watched)
	}
	if _, reads := act.Args.(*rig.BrowserClipboardReadArgs); reads || !act.Verb.Observation && !a.live {
		if err := a.emptyPrivateClipboard(watched); err != nil {
			return rig.Result{}, err
		}
	}
	result, err := a.run(watched, act.Args)
	if a.acted && errors.Is(err, errDialog) {
		return rig.Result{Text: "The page opened a dialog."}, nil
	}
	if a.acted && errors.Is(err, errTabClosed) {
		a.moved = true
		return rig.Result{Text: "The page closed its tab."}, a.follow(ctx)
	}
	return result, err
}

// runAside runs the verbs that need no answer from the page, so work beside a dialog.
func (a *action) runAside(ctx context.Context, args any) (result rig.Result, handled bool, err error) {
	switch args := args.(type) {
	case *rig.DialogArgs:
		result, err = a.answerDialog(ctx, args)
	case *rig.BrowserKeyArgs:
		if !args.ToDialog || args.Key != "Enter" && args.Key != "Escape" || !a.journal.hasDialog() {
			return result, false, nil
		}
		result, err = a.answerDialog(ctx, &rig.DialogArgs{Accept: args.Key == "Enter"})
	case *rig.WaitArgs:
		result.Text, err = fmt.Sprintf("Waited %g s.", args.Duration), pace.Sleep(ctx, rig.Seconds(args.Duration))
	case *rig.TabsArgs:
		result, err = a.listTabs(ctx)
	case *rig.DownloadsArgs:
		result, err = a.downloads(ctx, args)
	case *rig.TabArgs:
		if !args.Close {
			return result, false, nil
		}
		result, err = a.closeTab(ctx, args.ID)
	default:
		return result, false, nil
	}
	return result, true, err
}

func (a *action) run(ctx context.Context, args any) (rig.Result, error) {
	switch args := args.(type) {
	case *rig.NavigateArgs:
		return a.navigate(ctx, args.URL)
	case *rig.ReloadArgs:
		return a.reload(ctx, args)
	case *rig.StopLoadingArgs:
		return rig.Result{Text: "Stopped loading."}, promptlyDo(ctx, a.tab.Stop)
	case *rig.HistoryArgs:
		return a.history(ctx, args)
	case *rig.ClickArgs:
		return a.click(ctx, args)
	case *rig.FillArgs:
		return a.fill(ctx, args)
	case *rig.SelectArgs:
		return a.choose(ctx, args)
	case *rig.UploadArgs:
		return a.upload(ctx, args)
	case *rig.BrowserTypeArgs:
		return a.typeText(ctx, args.Text)
	case *rig.BrowserKeyArgs:
		return a.key(ctx, args)
	case *rig.BrowserHoldKeyArgs:
		return a.holdKey(ctx, args)
	case *rig.ScrollToArgs:
		return a.scrollTo(ctx, args)
	case *rig.BrowserScrollArgs:
		return a.scroll(ctx, args)
	case *rig.MouseMoveArgs:
		return a.hover(ctx, args)
	case *rig.DragArgs:
		return a.drag(ctx, args)
	case *rig.MouseDownArgs:
		return a.button(ctx, engine.MouseDown, args, "Pressed")
	case *rig.MouseUpArgs:
		return a.button(ctx, engine.MouseUp, (*rig.MouseDownArgs)(args), "Released")
	case *rig.ExtractArgs:
		return a.extract(ctx, args)
	case *rig.BrowserScreenshotArgs:
		return a.screenshot(ctx, args)
	case *rig.BrowserZoomArgs:
		return a.zoom(ctx, &args.ZoomArgs)
	case *rig.SetViewportArgs:
		return a.setViewport(ctx, rig.Display{Width: args.Width, Height: args.Height})
	case *rig.WaitForArgs:
		return a.waitFor(ctx, args)
	case *rig.TabArgs:
		return a.switchTab(ctx, args)
	case *rig.EvaluateArgs:
		return a.evaluate(ctx, args.Expression)
	case *rig.BrowserClipboardReadArgs:
		return a.readClipboard(ctx)
	case *rig.ClipboardWriteArgs:
		return a.writeClipboard(ctx, args.Text)
	}
	return rig.Result{}, rig.Errorf(rig.Unsupported, "a browser cannot run %T", args)
}
