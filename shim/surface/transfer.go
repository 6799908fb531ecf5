package surface

import (
	"context"

	"github.com/rigs/rigs/shim/rig"
)

// Clipboard is a Driver whose clipboard people can use.
type Clipboard interface {
	// ReadClipboard refuses content that is over rig's limits.
	ReadClipboard(ctx context.Context) (rig.Clipboard, error)
	WriteClipboard(ctx context.Context, content rig.Clipboard) error
}

// Dragger is a Driver from which files can be dragged out.
type Dragger interface {
	// Dragged gives the files that the held button is dragging, if any.
	Dragged(ctx context.Context) ([]string, error)
}

// Deliverer is a Driver that can hand dropped files to its programs.
type Deliverer interface {
	// Deliver takes paths in the guest. The point may be nil.
	Deliver(ctx context.Context, paths []string, at *rig.Point) (rig.Delivery, error)
}

// Downloader is a Driver that keeps downloads.
type Downloader interface {
	Downloads(ctx context.Context) (rig.DownloadsData, error)
}
