package landing

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rigs/rigs/shim/worktree"
)

// tidy clears up after the order was killed. If that was while a push was being
// applied, git has left locks that would stop every later commit or push.
func (o Order) tidy() error {
	defer os.RemoveAll(o.Scratch)
	began, err := os.Stat(o.nextState())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	data, readErr := os.ReadFile(o.nextState())
	var next state
	if err := errors.Join(err, readErr, worktree.Decode(data, &next)); err != nil {
		return err
	}
	for folder := range next.Repositories {
		err = errors.Join(err, removeLocks(inWorktree(folder)+"/.git", began.ModTime()))
	}
	return err
}

// removeLocks spares older locks, which are someone else's.
func removeLocks(gitDir string, since time.Time) error {
	return filepath.WalkDir(gitDir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == gitDir+"/objects":
			return fs.SkipDir
		case filepath.Ext(name) != ".lock":
			return nil
		}
		info, err := entry.Info()
		if err != nil || info.ModTime().Before(since) {
			return err
		}
		return os.Remove(name)
	})
}
