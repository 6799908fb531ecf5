// Package pack builds and caches what machines boot from: a root file system
// for each recipe, a kernel, and whatever backends derive from those.
package pack

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
)

// Recipe says what a pack holds.
type Recipe struct {
	// Revision names the recipe, such as "tools-v1". Raise it to make every host
	// fetch fresh packages.
	Revision string
	// Packages are Debian packages, on top of a minimal system.
	Packages []string
	// Script runs as root inside the new system, after the packages.
	Script string
	// Workload describes what is started before a snapshot is taken. A change
	// rebuilds the snapshots and keeps the pack.
	Workload string
	// PrivatePorts are TCP ports that the machine's user cannot connect to.
	PrivatePorts []uint16
	// DivertLoopback sends the connections that the user opens to 127.0.0.1 to
	// the gate. It needs PrivatePorts.
	DivertLoopback bool
	// InputDevices asks a hypervisor for a keyboard and a tablet.
	InputDevices bool
}

var keyPattern = regexp.MustCompile(`^\w[\w-]*-[0-9a-f]{12}$`)

// Key names one cached thing by everything that went into it, so that what an
// older recipe or program made never serves.
func Key(label string, inputs ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %#v", formatVersion, inputs))
	return label + "-" + hex.EncodeToString(sum[:6])
}
