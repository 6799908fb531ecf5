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

	"github.com/rigs/rigs/shim/dirlock"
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

func lockDir(dir string) (*os.File, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := dirlock.Lock(dir, syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%s %w", dir, errLocked)
	}
	if err != nil {
		return nil, err
	}
	if err := makePrivate(file); err != nil {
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
