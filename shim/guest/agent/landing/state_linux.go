package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/wire"
	"github.com/rigs/rigs/shim/worktree"
)

const statePath = guest.WorktreeState + "/state"

// state is what the last push left: the base from which both sides have changed.
type state struct {
	worktree.Listing
	// Digests holds each file's, as digest gives it.
	Digests worktree.Table
}

// loadState forgets a worktree or a repository that has been removed.
func loadState() (state, error) {
	s := state{
		Listing: worktree.Listing{Version: worktree.Version, Stamps: map[string]uint64{}, Repositories: map[string]worktree.Repository{}},
		Digests: worktree.Table{},
	}
	data, err := os.ReadFile(statePath)
	if errors.Is(err, fs.ErrNotExist) || !holdsAnything(guest.Worktree) {
		return s, nil
	}
	if err == nil {
		err = worktree.Decode(data, &s)
	}
	if err != nil || s.Version != worktree.Version {
		return s, fmt.Errorf("%s is damaged; remove it, and push again", statePath)
	}
	maps.DeleteFunc(s.Repositories, func(path string, _ worktree.Repository) bool { return !isRepository(path) })
	return s, nil
}

func holdsAnything(folder string) bool {
	dir, err := os.Open(folder)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func inWorktree(path string) string { return filepath.Join(guest.Worktree, path) }

func isRepository(path string) bool { return exists(inWorktree(path) + "/.git") }

// gitIn never looks for a repository above folder.
func gitIn(folder string) worktree.Git { return worktree.Git{Dir: folder}.With("GIT_DIR=.git") }

func write(path string, value any) error {
	data, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// list writes the Listing. A repository that has lost the commits that it was sent
// is listed as having none.
func list(ctx context.Context, w io.Writer) error {
	s, err := loadState()
	if err != nil {
		return err
	}
	for path, repository := range s.Repositories {
		tips := worktree.Tips(repository.Refs)
		if known, err := gitIn(inWorktree(path)).Known(ctx, tips); err != nil {
			return err
		} else if len(known) < len(tips) {
			repository.Refs = nil
			s.Repositories[path] = repository
		}
	}
	data, err := wire.Marshal(s.Listing)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
