package fleet

import "github.com/rigs/rigs/shim/rig"

// errNoImageHost refuses a desktop whose imported image no host can boot.
var errNoImageHost = rig.Errorf(rig.Unsupported, "no connected host has the workspace's desktop image and runs it in a VM; "+
	"leave out backend, or have an admin import the image again")
