package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/worktree"
)

// bundle writes a repository's branches, tags and uncommitted work. It changes
// nothing in the worktree.
func (o Order) bundle(ctx context.Context, w io.Writer) error {
	git, err := o.scratchGit(ctx)
	if err != nil {
		return err
	}
	refs, err := git.Refs(ctx, "refs/heads", "refs/tags")
	if err != nil {
		return err
	}
	refs[worktree.Head] = worktree.HeadCommit(refs)
	if err := o.snapshot(ctx, git, refs); err != nil {
		return err
	}
	have, err := git.Known(ctx, o.Have)
	if err != nil {
		return err
	}
	format, err := git.Run(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	var header strings.Builder
	fmt.Fprintf(&header, "# v3 git bundle\n@object-format=%s\n", format)
	for _, id := range have {
		fmt.Fprintf(&header, "-%s\n", id)
	}
	for _, name := range refs.Names() {
		if worktree.IsObjectID(refs[name]) {
			fmt.Fprintf(&header, "%s %s\n", refs[name], name)
		}
	}
	if _, err := fmt.Fprintln(w, header.String()); err != nil {
		return err
	}
	return git.Pipe(ctx, strings.NewReader(worktree.PackInput(worktree.Tips(refs), have)), w, "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
}

// scratchGit gives a Git whose index and new objects are in the scratch folder. A
// worktree that is no repository gets an empty one there.
func (o Order) scratchGit(ctx context.Context) (worktree.Git, error) {
	folder, index := inWorktree(o.Repository), o.Scratch+"/index"
	git := gitIn(folder).With(committer...)
	switch {
	case isRepository(o.Repository):
	case !exists(guest.Worktree):
		return git, errors.New("the rig has no worktree; push one first")
	case folder != guest.Worktree:
		return git, rig.FieldError("repository", "%q is not a repository in the rig", o.Repository)
	default:
		git = git.With("GIT_DIR="+o.Scratch+"/git", "GIT_WORK_TREE=.")
		_, err := git.Run(ctx, "init", "--quiet")
		if err == nil {
			// These objects are asked for once the scratch folder has gone.
			_, err = git.Run(ctx, "config", "lfs.storage", guest.WorktreeState+"/lfs")
		}
		return git, err
	}
	objects, objectsErr := git.Path(ctx, "objects")
	theirs, indexErr := git.Path(ctx, "index")
	if err := errors.Join(objectsErr, indexErr); err != nil {
		return git, err
	}
	// Git replaces an index and never writes into one, so a link is a copy. It also
	// keeps the time by which git tells whether an entry can be trusted.
	if err := os.Link(theirs, index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return git, err
	}
	return git.With("GIT_INDEX_FILE="+index).Quarantined(o.Scratch+"/objects", objects)
}

// snapshot adds IndexRef and WorktreeRef to refs.
func (o Order) snapshot(ctx context.Context, git worktree.Git, refs worktree.Table) (err error) {
	head, headTree := refs[worktree.Head], ""
	if head != "" {
		if headTree, err = git.Run(ctx, "rev-parse", head+"^{tree}"); err != nil {
			return err
		}
	}
	commit := func(message string) (string, error) {
		tree, err := git.Run(ctx, "write-tree")
		if err != nil || tree == headTree {
			return head, err
		}
		if head == "" {
			return git.Run(ctx, "commit-tree", "--no-gpg-sign", "-m", message, tree)
		}
		return git.Run(ctx, "commit-tree", "--no-gpg-sign", "-m", message, "-p", head, tree)
	}
	// The index of a merge with conflicts makes no tree.
	unmerged, err := git.Run(ctx, "ls-files", "--unmerged")
	if err == nil && unmerged == "" {
		refs[worktree.IndexRef], err = commit("Staged work in the rig")
	}
	if err == nil {
		err = o.addAll(ctx, git)
	}
	if err == nil {
		refs[worktree.WorktreeRef], err = commit("Uncommitted work in the rig")
	}
	return err
}

// addAll stages all that is not ignored. An untracked repository counts as plain files,
// unless it was pushed, and so has one of its own to be pulled into.
func (o Order) addAll(ctx context.Context, git worktree.Git) error {
	pathspecs := []string{"."}
	for {
		untracked, err := git.Records(ctx, append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, pathspecs...)...)
		if err != nil {
			return err
		}
		inner := slices.DeleteFunc(untracked, func(name string) bool { return !strings.HasSuffix(name, "/") })
		if len(inner) == 0 {
			_, err = git.Run(ctx, append([]string{"add", "--all", "--"}, pathspecs...)...)
			return err
		}
		pushed, stateErr := loadState()
		empty, blobErr := git.Run(ctx, "hash-object", "-w", "--stdin")
		if err := errors.Join(stateErr, blobErr); err != nil {
			return err
		}
		for _, folder := range inner {
			if _, ok := pushed.Repositories[path.Join(o.Repository, folder)]; ok {
				pathspecs = append(pathspecs, ":(exclude,literal)"+path.Clean(folder))
				continue
			}
			// Git looks into any folder with an entry, and drops one that has no file.
			if _, err := git.Run(ctx, "update-index", "--add", "--replace", "--cacheinfo", "100644", empty, folder+".rigs-placeholder"); err != nil {
				return err
			}
		}
	}
}
