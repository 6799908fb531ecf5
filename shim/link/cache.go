package link

import "github.com/rigs/rigs/shim/rig"

// FreshShare says that until it is measured, a machine counts as one in this
// many parts of its size.
const FreshShare = 6

// Cached is a kind of machine that a host can start with nothing to build.
type Cached struct {
	Model   rig.Model `json:"model"`
	Backend string    `json:"backend"`
	// Workspace and Image are empty for the host's default. Image is a reference
	// or a disk's checksum.
	Workspace string `json:"workspace,omitzero"`
	Image     string `json:"image,omitzero"`
}
