package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

var errLocked = errors.New("is in use")

// LockDataDir makes a data folder private and claims it until the lock is
// closed or the process ends.
func LockDataDir(dir string) (io.Closer, error) {
	locked, err := lockDir(dir)
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("data folder %w: another `rig up` or `rig shim` is already running there; stop it, or choose another --data-dir", err)
	}
	if err != nil {
		return nil, fmt.Errorf("open data folder: %w", err)
	}
	return locked, nil
}

// lockDir locks the folder itself, so that no lock file can be left or lost.
func lockDir(dir string) (*os.File, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("%s %w", dir, errLocked)
	}
	if err == nil {
		err = makePrivate(file)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func makePrivate(dir *os.File) error {
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	// Closing a folder such as /tmp to others would break the machine.
	if info.Mode()&os.ModeSticky != 0 {
		return fmt.Errorf("%s is shared between users; name a folder of its own inside it", dir.Name())
	}
	return dir.Chmod(0o700)
}

func waitForLock(ctx context.Context, dir string, patience time.Duration) (locked *os.File, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = poll(ctx, func() bool { // When time runs out, err says that the folder is in use.
		locked, err = lockDir(dir)
		return !errors.Is(err, errLocked)
	})
	return locked, err
}
