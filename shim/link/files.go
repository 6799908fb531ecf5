package link

import (
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// Calls that move a file of up to rig.MaxCopyBytes. Their audit rows are the
// caller's to write.
const (
	// ReadFile sends a file's content on wire.Data.
	ReadFile wire.Method[ReadFileRequest, File] = "read_file"
	// DropFile takes content on wire.Data, up to CloseSend, into a new file in
	// the rig's drop folder. Cancelling it leaves nothing.
	DropFile wire.Method[DropFileRequest, File] = "drop_file"
)

// ReadFileRequest names a file. A browser gives only its downloads and drops.
type ReadFileRequest struct {
	Ref
	Actor Actor
	Path  string
}

// DropFileRequest suggests a name, which the shim makes safe and unused.
type DropFileRequest struct {
	Ref
	Actor Actor
	Name  string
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
