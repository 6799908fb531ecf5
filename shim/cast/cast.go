// Package cast captures a rig's screen and sound once and shares them, with the
// rig's status and its terminal feed, among the gateways that watch.
package cast

import (
	"context"
	"sync"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/sound"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/view"
)

// Cast is one rig's live view. With no watcher it only keeps the scrollback.
type Cast struct {
	mu       sync.Mutex // guards the rest, and every watcher's fields
	watchers map[*watcher]struct{}
	// update is what watchers are told, and revision counts its changes.
	update   link.Update
	revision int64
	canvas   view.Canvas
	feed     view.Scrollback
	screen   surface.Screen
	// copies counts the times that a program took the clipboard.
	copies int64
	// openTakeovers counts those that were not private, and privateTakeovers the others.
	openTakeovers, privateTakeovers int64
	// capture is the newest, which may have been stopped.
	capture *capture

	recorder Recorder
	reel     sound.Reel
	// stopRecording is nil while nothing is recorded.
	stopRecording context.CancelFunc
}

// New makes the Cast of a rig.
func New(status link.Status) *Cast {
	return &Cast{watchers: map[*watcher]struct{}{}, update: link.Update{Status: status}, revision: 1}
}

// SetStatus tells watchers how the rig is.
func (c *Cast) SetStatus(status link.Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.update.Status = status
	c.adjustLocked()
	c.announceLocked()
}

// SetScreen gives the cast something to capture.
func (c *Cast) SetScreen(screen surface.Screen) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.screen = screen
	c.adjustLocked()
}

// SetControl keeps what the rig shows and plays to its holder while control is private.
// Nothing captured before privacy begins or ends is sent afterwards.
func (c *Cast) SetControl(control link.Control) {
	c.mu.Lock()
	defer c.mu.Unlock()
	holder := ""
	if control.Private {
		holder = control.Holder
		c.privateTakeovers++
	} else if control.Holder != "" {
		c.openTakeovers++
	}
	if holder != c.update.PrivateTo {
		c.update.PrivateTo = holder
		c.endSceneLocked()
		c.endSoundLocked()
		c.adjustLocked()
	}
}

// NewFeed gives the way into the terminal feed for one action or one shell. Once
// that has printed in private it is left out until a takeover in the open, since
// it may draw the same screen again.
func (c *Cast) NewFeed() func(data []byte) {
	hiddenDuring := int64(-1)
	return func(data []byte) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.update.PrivateTo != "" {
			hiddenDuring = c.openTakeovers
		}
		if hiddenDuring != c.openTakeovers {
			c.feed.Add(data)
			c.wakeLocked()
		}
	}
}

func (c *Cast) announceLocked() {
	c.revision++
	c.wakeLocked()
}

func (c *Cast) wakeLocked() {
	for w := range c.watchers {
		pace.Signal(w.wake)
	}
}
