// Package dirlock locks a folder itself, so that no lock file can be left or lost.
package dirlock

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Lock gives an open folder, whose lock ends when it is closed or collected. how
// is as for flock(2).
func Lock(dir string, how int) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), how); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", dir, err), folder.Close())
	}
	// Whoever had the lock before may have removed the folder.
	locked, _ := folder.Stat()
	if named, _ := os.Stat(dir); !os.SameFile(locked, named) {
		return nil, errors.Join(fs.ErrNotExist, folder.Close())
	}
	return folder, nil
}
