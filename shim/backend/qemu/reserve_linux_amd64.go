package qemu

import (
	"fmt"
	"os"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/rig"
)

// reserved is the disk that the copies under way may still take.
var reserved struct {
	sync.Mutex
	bytes uint64
}

// reserveRoom holds room beside a file until release is called, so that copies
// which each fit cannot together fill the disk under the running machines.
func reserveRoom(beside *os.File, bytes uint64) (release func(), err error) {
	reserved.Lock()
	defer reserved.Unlock()
	var stat unix.Statfs_t
	if err := unix.Fstatfs(int(beside.Fd()), &stat); err != nil {
		return nil, fmt.Errorf("measure the disk: %w", err)
	}
	free := stat.Bavail * uint64(stat.Bsize)
	if free -= min(free, reserved.bytes); free < bytes+spareDiskBytes {
		return nil, rig.Errorf(rig.NoCapacity, "the host has only %s of disk left, keeps %s for running rigs, and a copy of the machine's takes %s",
			humanize.IBytes(free), humanize.IBytes(spareDiskBytes), humanize.IBytes(bytes))
	}
	reserved.bytes += bytes
	return func() {
		reserved.Lock()
		defer reserved.Unlock()
		reserved.bytes -= bytes
	}, nil
}
