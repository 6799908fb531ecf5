package link

import (
	"slices"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sealed"
	"github.com/rigs/rigs/shim/wire"
)

// Calls that manage the desktop images of a workspace.
const (
	// ImportDisk takes a qcow2 file from its URL, or else on wire.Data up to
	// CloseSend. It keeps the file once a machine has booted from it.
	ImportDisk wire.Method[DiskRequest, Disk] = "import_disk"
	// DropDisk deletes one, or with no checksum all that the workspace has.
	DropDisk wire.Method[DiskRequest, wire.None] = "drop_disk"
)

// Disk is an imported qcow2 file.
type Disk struct {
	// SHA256 is in lower-case hex.
	SHA256 string
	Bytes  int64
	// URL, if set, is where any host can fetch it.
	URL string
	// Hosts took it when it was imported.
	Hosts []string
	// Shared says that any host can fetch it from the archive.
	Shared bool
}

// DiskRequest names a workspace's disk. An upload may leave out the checksum.
type DiskRequest struct {
	Workspace string
	Disk      Disk
	// Key is the workspace's DiskKey, for an import.
	Key sealed.Key
}

// Image is what a rig boots from. The zero value is its host's default.
type Image struct {
	// Reference names an image in a registry.
	Reference string
	Disk      *Disk
}

// RunsOn reports whether a host has or can get the image, and can boot it that way.
func (i Image) RunsOn(host string, offer Offer) bool {
	return i.Disk == nil || offer.Isolation == rig.IsolationVM && (i.Disk.URL != "" || i.Disk.Shared || slices.Contains(i.Disk.Hosts, host))
}
