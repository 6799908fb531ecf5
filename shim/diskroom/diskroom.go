// Package diskroom measures what is left of a disk.
package diskroom

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// fullBytes leaves room for what a failed program deleted as it went.
const fullBytes = 16 << 20

// Free gives the bytes left on the file system that holds path, or would.
func Free(path string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return Free(parent)
	}
	if err != nil {
		return 0, fmt.Errorf("measure the disk under %s: %w", path, err)
	}
	return stat.Bavail * uint64(stat.Bsize), nil
}

// Full reports whether that file system is known to have next to nothing left.
func Full(path string) bool {
	free, err := Free(path)
	return err == nil && free < fullBytes
}
