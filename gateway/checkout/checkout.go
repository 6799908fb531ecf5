// Package checkout is the user's end of a push or a pull. It decides what may leave
// the machine, and checks what comes back.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/gateway/sift"
	"github.com/rigs/rigs/shim/worktree"
)

const gitlinkMode = " 160000 "

// Checkout is a folder on this machine.
type Checkout struct {
	root string
	// top is the top of the working tree around root, if there is one.
	top string
	// ignored says that this working tree has no interest in root.
	ignored bool
}

// Open finds the checkout at dir. With no dir it is the working tree that tracks the
// current folder, or else that folder.
func Open(ctx context.Context, dir string) (Checkout, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		// The last part makes a file an error.
		root, err = filepath.EvalSymlinks(root + "/.")
	}
	if err != nil {
		return Checkout{}, fmt.Errorf("open the folder %s: %w", dir, err)
	}
	c, git := Checkout{root: root}, worktree.Git{Dir: root}
	up, err := git.Run(ctx, "rev-parse", "--is-inside-work-tree", "--show-cdup")
	inside, up, _ := strings.Cut(up, "\n")
	switch {
	case err != nil && strings.Contains(err.Error(), "not a git repository (or any"):
		return c, nil
	case err != nil:
		return c, err
	case inside != "true":
		return c, fmt.Errorf("%s is git's own data, and not a working tree", root)
	}
	if c.top = filepath.Join(root, up); c.top == root {
		return c, nil
	}
	tracked, err := git.Run(ctx, "ls-files")
	if err == nil && tracked == "" {
		_, c.ignored, err = git.Ask(ctx, "check-ignore", "--quiet", ".")
	} else if dir == "" {
		c.root = c.top
	}
	return c, err
}

// Left is something that stayed on this machine.
type Left struct {
	// Why is one of the reasons below.
	Why  string `json:"why"`
	What string `json:"what"`
}

// The reasons.
const (
	Ignored    = "ignored"
	Secret     = "secret"
	Credential = "credential"
	GitData    = "git"
)

// folder is the top of a checkout, or a repository inside it.
type folder struct {
	// path is from the top.
	path string
	git  worktree.Git
	// history says whether it is a repository's top.
	history   bool
	index     worktree.Table
	untracked []string
	// withheld holds the tracked files that are secrets.
	withheld map[string]bool
}

// scan lists the top, and then every repository inside it.
func (c Checkout) scan(ctx context.Context, scratch string) ([]folder, error) {
	top := folder{path: ".", git: worktree.Git{Dir: c.root}, history: c.top == c.root}
	if c.top == "" || c.ignored {
		// An empty repository elsewhere lets git apply the folder's ignore rules.
		top.git = top.git.With("GIT_DIR="+filepath.Join(scratch, "empty"), "GIT_WORK_TREE=.")
		if _, err := top.git.Run(ctx, "init", "--quiet", "--template="); err != nil {
			return nil, err
		}
	}
	folders, tree := []folder{top}, newTree(c.root)
	for i, files := 0, 0; i < len(folders); i++ {
		if err := folders[i].list(ctx); err != nil {
			return nil, fmt.Errorf("list %s: %w", folders[i].git.Dir, err)
		}
		if files += len(folders[i].index) + len(folders[i].untracked); files > worktree.MaxFiles {
			return nil, worktree.ErrTooManyFiles
		}
		for _, inner := range folders[i].repositories() {
			if _, err := os.Lstat(filepath.Join(c.root, inner, ".git")); err == nil && tree.isFolder(inner) {
				folders = append(folders, folder{path: inner, git: worktree.Git{Dir: filepath.Join(c.root, inner)}.With("GIT_DIR=.git"), history: true})
			}
		}
	}
	return folders, nil
}

func (f *folder) list(ctx context.Context) error {
	var lists errgroup.Group
	lists.Go(func() (err error) {
		f.index, err = f.git.Index(ctx)
		return err
	})
	lists.Go(func() (err error) {
		f.untracked, err = f.git.Records(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		return err
	})
	encrypted, err := f.listEncrypted(ctx)
	if err := errors.Join(err, lists.Wait()); err != nil {
		return err
	}
	filled, err := f.listFilledIn(ctx)
	f.withhold(append(encrypted, filled...))
	return err
}

// listIgnored names a folder in place of its files.
func (f *folder) listIgnored(ctx context.Context) (left []Left, err error) {
	names, err := f.git.Records(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--ignored", "--directory")
	for _, name := range names {
		left = append(left, Left{Ignored, f.within(name)})
	}
	return left, err
}

// within gives a path from the top.
func (f *folder) within(name string) string {
	if f.path == "." {
		return name
	}
	return f.path + "/" + name
}

// repositories gives the paths of submodules, and of repositories that are untracked.
func (f *folder) repositories() (paths []string) {
	for name, entry := range f.index {
		if strings.Contains(entry, gitlinkMode) {
			paths = append(paths, f.within(name))
		}
	}
	for _, name := range f.untracked {
		if strings.HasSuffix(name, "/") && !sift.SecretName(name) {
			paths = append(paths, path.Clean(f.within(name)))
		}
	}
	return paths
}

// withScratch lends work a temporary folder.
func withScratch(parent string, work func(scratch string) error) error {
	scratch, err := os.MkdirTemp(parent, "tmp_rigs-")
	if err != nil {
		return err
	}
	return errors.Join(work(scratch), os.RemoveAll(scratch))
}
