package link

import (
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// Calls that move files and clipboards. Their audit rows are the caller's to write.
const (
	// ReadFile sends a file's content on wire.Data.
	ReadFile wire.Method[ReadFileRequest, File] = "read_file"
	// DropFiles takes each DropPart on wire.Part, and a file's content after it on
	// wire.Data, up to CloseSend. It makes all the files in the rig's drop folder,
	// or none.
	DropFiles      wire.Method[DropRequest, Dropped]                = "drop_files"
	ListDownloads  wire.Method[DownloadsRequest, rig.DownloadsData] = "list_downloads"
	ReadClipboard  wire.Method[ReadClipboardRequest, rig.Clipboard] = "read_clipboard"
	WriteClipboard wire.Method[WriteClipboardRequest, wire.None]    = "write_clipboard"
)

// ReadFileRequest names a file. A browser gives only its downloads and drops.
type ReadFileRequest struct {
	Ref
	Actor Actor
	Path  string
}

// DropRequest begins a drop.
type DropRequest struct {
	Ref
	Actor Actor
	// Deliver also hands the files to the rig's page or desktop.
	Deliver bool
	// Key, if set, makes a repeat give the first drop's files and no new ones.
	Key string
}

// DropPart is the drop's point if At is set, or else begins a file. The shim
// makes Name safe and unused.
type DropPart struct {
	Name string
	At   *rig.Point
}

// Dropped is a drop whose files have all landed.
type Dropped struct {
	Files    []File
	Delivery rig.Delivery
	// Note says why a delivery failed.
	Note string
}

// DownloadsRequest asks a browser what it has downloaded.
type DownloadsRequest struct {
	Ref
	Actor Actor
}

// ReadClipboardRequest asks for the clipboard, or for the files being dragged.
type ReadClipboardRequest struct {
	Ref
	Actor   Actor
	Dragged bool
}

// WriteClipboardRequest replaces the clipboard.
type WriteClipboardRequest struct {
	Ref
	Actor   Actor
	Content rig.Clipboard
}

// File is a file in a guest.
type File struct {
	Path string
	Size int64
}

// Copied is how a copy_file went, encoded by wire.Marshal.
type Copied struct {
	File  File
	Error *rig.Error
}
