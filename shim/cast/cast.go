// Package cast captures a rig's screen once and shares it, with the rig's status
// and its terminal feed, among the gateways that watch.
package cast

import (
	"sync"

	"github.com/rigs/rigs/shim/link"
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
	// capture is the newest, which may have been stopped.
	capture *capture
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
	c.announceLocked()
}

// SetScreen gives the cast something to capture.
func (c *Cast) SetScreen(screen surface.Screen) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.screen = screen
	c.adjustLocked()
}

// SetPrivate keeps what the rig shows from now on to one holder, or with ""
// opens it again. Nothing captured before a change is sent after it.
func (c *Cast) SetPrivate(holder string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if holder != c.update.PrivateTo {
		c.update.PrivateTo = holder
		c.endSceneLocked()
		c.adjustLocked()
	}
}

// Feed adds terminal bytes, unless a takeover is private.
func (c *Cast) Feed(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.update.PrivateTo == "" {
		c.feed.Add(data)
		c.wakeLocked()
	}
}

func (c *Cast) announceLocked() {
	c.revision++
	c.wakeLocked()
}

func (c *Cast) wakeLocked() {
	for w := range c.watchers {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}
