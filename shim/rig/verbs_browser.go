package rig

import (
	"net/url"
	"regexp"
	"strings"
)

var browserVerbs = []*Verb{
	mutation[NavigateArgs](Browser, "navigate", "Open an http or https address in the current tab."),
	mutation[ReloadArgs](Browser, "reload", "Load the page again."),
	mutation[StopLoadingArgs](Browser, "stop_loading", "Stop a navigation or the loading of a page."),
	mutation[HistoryArgs](Browser, "history", "Go back or forward."),
	mutation[ClickArgs](Browser, "click", "Click an element, once it can take the click, or a point."),
	mutation[FillArgs](Browser, "fill", "Replace the text of a field, or set a <select> or a checkbox."),
	mutation[SelectArgs](Browser, "select", "Choose options of a <select>."),
	mutation[UploadArgs](Browser, "upload", "Point a file input at dropped or downloaded files."),
	mutation[BrowserTypeArgs](Browser, "type", "Type text at the caret, key by key."),
	mutation[BrowserKeyArgs](Browser, "key", "Press a key or a chord."),
	mutation[BrowserHoldKeyArgs](Browser, "hold_key", "Hold a key or a chord down for a time."),
	mutation[ScrollToArgs](Browser, "scroll_to", "Scroll an element to the middle of the viewport."),
	mutation[BrowserScrollArgs](Browser, "scroll", "Turn the mouse wheel over the page or an element.").gives(ScrollData{}),
	mutation[MouseMoveArgs](Browser, "mouse_move", "Move the pointer to a point or over an element."),
	mutation[DragArgs](Browser, "drag", "Drag with the left button."),
	mutation[MouseDownArgs](Browser, "left_mouse_down", "Press and hold a button, by default the left."),
	mutation[MouseUpArgs](Browser, "left_mouse_up", "Release a button, by default the left."),
	observation[ExtractArgs](Browser, "extract", "Read the page: its accessibility tree with refs, text, HTML, console or requests.").gives(ExtractData{}),
	observation[BrowserScreenshotArgs](Browser, "screenshot", "Take a still of the viewport or the whole page."),
	observation[BrowserZoomArgs](Browser, "zoom", "Take a close still of a region of the viewport."),
	mutation[SetViewportArgs](Browser, "set_viewport", "Resize the viewport."),
	observation[WaitArgs](Browser, "wait", "Let time pass."),
	observation[WaitForArgs](Browser, "wait_for", "Wait until an element shows or goes."),
	mutation[DialogArgs](Browser, "dialog", "Answer the open alert, confirm or prompt."),
	observation[TabsArgs](Browser, "tabs", "List the tabs.").gives(TabsData{}),
	mutation[TabArgs](Browser, "tab", "Switch to a tab, open one or close one."),
	observation[DownloadsArgs](Browser, "downloads", "List the downloaded files, waiting for those under way.").gives(DownloadsData{}),
	mutation[EvaluateArgs](Browser, "evaluate", "Run JavaScript in the page and return its value as JSON.").gives(ExtractData{}),
	observation[BrowserClipboardReadArgs](Browser, "clipboard_read", "Read the clipboard's text.").gives(ExtractData{}),
	mutation[ClipboardWriteArgs](Browser, "clipboard_write", "Put text on the clipboard."),
}

// ownAddress finds the other names under which dev servers announce themselves.
// Only localhost leads a browser to its terminal.
var ownAddress = regexp.MustCompile(`^(?:\[::1?\]|0\.0\.0\.0)([:/?#]|$)`)

// checkWebURL lets through only what every browser reads as http or https.
func checkWebURL(address *string) error {
	*address = strings.TrimSpace(*address)
	scheme, rest, _ := strings.Cut(*address, "://")
	if scheme = strings.ToLower(scheme); scheme != "http" && scheme != "https" {
		return FieldError("url", "must start with http:// or https://")
	}
	// Browsers take paths that net/url refuses, such as /100%.
	authority := rest[:strings.IndexAny(rest+"/", `/\?#`)]
	if parsed, err := url.Parse("//" + authority); err != nil || parsed.Hostname() == "" {
		return FieldError("url", "must have a valid host name and port")
	}
	*address = scheme + "://" + ownAddress.ReplaceAllString(rest, "localhost$1")
	return nil
}

// NavigateArgs are the arguments of navigate.
type NavigateArgs struct {
	URL string `json:"url" required:"true" max:"65536" log:"url"`
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *NavigateArgs) Validate() error { return checkWebURL(&a.URL) }

// ReloadArgs are the arguments of reload.
type ReloadArgs struct {
	Hard bool `json:"hard,omitempty" doc:"Bypass the cache."`
	InTab
	ScreenArgs
}

// StopLoadingArgs are the arguments of stop_loading.
type StopLoadingArgs struct{ ScreenArgs }

// HistoryArgs are the arguments of history.
type HistoryArgs struct {
	Delta int `json:"delta" default:"-1" min:"-50" max:"50" doc:"Entries to move: -1 is back, 1 is forward."`
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *HistoryArgs) Validate() error {
	if a.Delta == 0 {
		return FieldError("delta", "must not be 0; use reload")
	}
	return nil
}

// ExtractArgs are the arguments of extract.
type ExtractArgs struct {
	Kind string `json:"kind" default:"a11y" enum:"a11y text dom console network"`
	Target
	Sieve
	Unread   bool `json:"unread,omitempty" doc:"For console and network: only the lines since the last extract with unread."`
	Offset   int  `json:"offset,omitempty" min:"0" max:"4000000" doc:"The next_offset of an extract that was cut."`
	MaxBytes int  `json:"max_bytes,omitempty" min:"1024" max:"65536" doc:"Where to cut the extract; 65536 by default."`
	InTab
	ScreenArgs
}

// Validate implements Validator.
func (a *ExtractArgs) Validate() error {
	switch isLog := a.Kind == "console" || a.Kind == "network"; {
	case a.Given() && isLog:
		return FieldError("selector", "and ref do not apply to kind %s", a.Kind)
	case a.Unread && (!isLog || a.Offset > 0):
		return FieldError("unread", "applies only to the kinds console and network, without offset")
	case a.Sieve != Sieve{} && a.Kind != "a11y":
		return FieldError("kind", "must be a11y for filter, in_viewport, depth or query")
	}
	return a.Target.Validate()
}

// BrowserScreenshotArgs are the arguments of a browser's screenshot.
type BrowserScreenshotArgs struct {
	FullPage bool `json:"full_page,omitempty" doc:"Take the whole page; a long one also comes as readable tiles."`
	InTab
	ScreenArgs
}

// ZoomArgs are the arguments of zoom.
type ZoomArgs struct {
	Region Region `json:"region" required:"true" doc:"[left, top, right, bottom]"`
	ScreenArgs
}

// SetViewportArgs are the arguments of set_viewport.
type SetViewportArgs struct {
	Width  int `json:"width" required:"true" min:"320" max:"3840"`
	Height int `json:"height" required:"true" min:"240" max:"2160"`
	ScreenArgs
}

// WaitForArgs are the arguments of wait_for.
type WaitForArgs struct {
	Selector string `json:"selector" required:"true" min:"1" max:"4096" log:"plain" doc:"CSS, or text=Words."`
	State    string `json:"state" default:"visible" enum:"visible hidden attached" doc:"hidden is also met when nothing matches."`
	Patience
	InTab
	ScreenArgs
}

// DialogArgs are the arguments of dialog.
type DialogArgs struct {
	Accept bool    `json:"accept" required:"true" doc:"true for OK, false for Cancel."`
	Text   *string `json:"text,omitempty" max:"65536" doc:"The answer to a prompt."`
	ScreenArgs
}

// TabsArgs are the arguments of tabs.
type TabsArgs struct{ ScreenArgs }

// TabArgs are the arguments of tab.
type TabArgs struct {
	ID    int    `json:"id,omitempty" min:"1" doc:"The tab to switch to or close, from tabs."`
	URL   string `json:"url,omitempty" max:"65536" log:"url" doc:"An address to open in a new tab."`
	New   bool   `json:"new,omitempty" doc:"Open an empty tab."`
	Close bool   `json:"close,omitempty" doc:"Close the tab; the current one if there is no id."`
	ScreenArgs
}

// Validate implements Validator.
func (a *TabArgs) Validate() error {
	switch existing := a.ID != 0 || a.Close; {
	case a.New && existing:
		return FieldError("new", "cannot be given with id or close")
	case a.URL == "" && !a.New && !existing:
		return FieldError("id", "or url or new or close is required")
	case a.URL == "":
		return nil
	case existing:
		return FieldError("url", "opens a new tab, so it cannot be given with id or close")
	}
	return checkWebURL(&a.URL)
}

// DownloadsArgs are the arguments of downloads.
type DownloadsArgs struct {
	TimeoutMS int `json:"timeout_ms" default:"5000" min:"0" max:"300000" doc:"Milliseconds to wait for downloads under way."`
	ScreenArgs
}

// EvaluateArgs are the arguments of evaluate.
type EvaluateArgs struct {
	Expression string `json:"expression" required:"true" min:"1" max:"1048576" doc:"JavaScript. A promise is awaited, and a function is called."`
	InTab
	ScreenArgs
}

// BrowserClipboardReadArgs are the arguments of a browser's clipboard_read.
type BrowserClipboardReadArgs struct{ ScreenArgs }

// ClipboardWriteArgs are the arguments of clipboard_write.
type ClipboardWriteArgs struct {
	Text string `json:"text" required:"true" max:"1048576"`
	ScreenArgs
}
