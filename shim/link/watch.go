package link

import (
	"github.com/rigs/rigs/shim/view"
	"github.com/rigs/rigs/shim/wire"
)

// Watch follows a rig, from provisioning until it has ended, and keeps it awake.
// A gateway makes one call however many viewers it has. It sends each
// view.Quality that it wants on wire.Data, and whether it wants sound on Sound,
// both encoded by wire.Marshal. The shim sends on the channels below, an Update
// first, and skips what a gateway is too slow for.
const Watch wire.Method[WatchRequest, wire.None] = "watch"

// The channels of Watch.
const (
	// Updates each hold an Update, encoded by wire.Marshal.
	Updates = wire.Resize + 1 + iota
	// FramePart is the start of an encoded view.Frame, and FrameEnd the rest.
	FramePart
	FrameEnd
	// Feed holds terminal bytes.
	Feed
	// Sound holds a piece, as package sound describes.
	Sound
)

// WatchRequest starts a Watch.
type WatchRequest struct {
	Ref
	Quality view.Quality
}

// Update is what a Watch tells beside pictures. It holds for all that follows.
type Update struct {
	Status Status
	// Scene changes when the frames so far must be forgotten.
	Scene int64
	// PrivateTo is the only holder who may have frames, sound and the page, if not empty.
	PrivateTo string
	Page      *view.Page
	Cursor    *view.Cursor
	// Mark is set once for each place that an agent acts at.
	Mark *view.Mark
	// Copied is set once after a program in a desktop takes the clipboard.
	Copied bool
}
