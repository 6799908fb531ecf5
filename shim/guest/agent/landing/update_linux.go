package landing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/shim/worktree"
)

// committer signs what we commit and log, whatever the repository's settings.
var committer = []string{
	"GIT_AUTHOR_NAME=Rigs", "GIT_AUTHOR_EMAIL=rigs@localhost", "GIT_COMMITTER_NAME=Rigs", "GIT_COMMITTER_EMAIL=rigs@localhost",
}

// addPacks moves packs into a repository. They come with their indexes, so git need
// not read them.
func addPacks(ctx context.Context, git worktree.Git, from string) error {
	if !exists(from) {
		return nil
	}
	to, err := git.Path(ctx, "objects/pack")
	if err != nil {
		return err
	}
	return worktree.MovePacks(from, to)
}

// update applies changes to a repository whose state is current.
func update(ctx context.Context, git worktree.Git, current, changes worktree.Repository) error {
	if err := updateConfig(ctx, git, current.Config, changes.Config); err != nil {
		return err
	}
	if changes.Shallow != current.Shallow {
		if err := updateShallow(ctx, git, changes.Shallow); err != nil {
			return err
		}
	}
	var parts errgroup.Group
	parts.Go(func() error { return updateIndex(ctx, git, current.Index, changes.Index) })
	parts.Go(func() error { return updateRefs(ctx, git.With(committer...), changes.Refs) })
	return parts.Wait()
}

var quoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// updateConfig appends to the file, since a command for each key would be slow.
func updateConfig(ctx context.Context, git worktree.Git, current, changes worktree.Table) error {
	var text strings.Builder
	for _, key := range changes.Names() {
		if current[key] != "" {
			if _, err := git.Run(ctx, "config", "--local", "--unset-all", "--", key); err != nil {
				return err
			}
		}
		dot := strings.LastIndexByte(key, '.')
		section := key[:max(dot, 0)]
		if kind, name, ok := strings.Cut(section, "."); ok {
			section = kind + ` "` + quoted.Replace(name) + `"`
		}
		for value := range strings.Lines(changes[key]) {
			fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, key[dot+1:], quoted.Replace(strings.TrimSuffix(value, "\n")))
		}
	}
	if text.Len() == 0 {
		return nil
	}
	name, err := git.Path(ctx, "config")
	if err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text.String())
	return errors.Join(err, file.Close())
}

func updateShallow(ctx context.Context, git worktree.Git, boundary string) error {
	name, err := git.Path(ctx, "shallow")
	if err != nil {
		return err
	}
	if boundary != "" {
		return os.WriteFile(name, []byte(boundary), 0o644)
	}
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func updateRefs(ctx context.Context, git worktree.Git, changes worktree.Table) error {
	direct := worktree.Table{}
	for name, value := range changes {
		if target, symbolic := strings.CutPrefix(value, worktree.SymbolicPrefix); !symbolic {
			direct[name] = value
		} else if _, err := git.Run(ctx, "symbolic-ref", "--", name, target); err != nil {
			return err
		}
	}
	// One transaction cannot both detach HEAD and move the branch that it was on.
	if id, detached := direct[worktree.Head]; detached {
		delete(direct, worktree.Head)
		if err := git.SetRefs(ctx, "rig push", worktree.Table{worktree.Head: id}); err != nil {
			return err
		}
	}
	return git.SetRefs(ctx, "rig push", direct)
}

func updateIndex(ctx context.Context, git worktree.Git, current, changes worktree.Table) error {
	var removals, entries strings.Builder
	for _, name := range changes.Names() {
		// An entry with mode 0 removes every stage of its path.
		if old := strings.Fields(current[name]); len(old) > 0 {
			removals.WriteString("0 " + old[2] + "\t" + name + "\x00")
		}
		for line := range strings.Lines(changes[name]) {
			if _, entry, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); line[0] != worktree.TagIntent {
				entries.WriteString(entry + "\t" + name + "\x00")
			}
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if _, err := git.Feed(ctx, removals.String()+entries.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	return forTagged(ctx, git, changes, worktree.TagSkipped, "update-index", "-z", "--skip-worktree", "--stdin")
}

// markIntents needs the files in place.
func markIntents(ctx context.Context, git worktree.Git, changes worktree.Table) error {
	return forTagged(ctx, git.With("GIT_LITERAL_PATHSPECS=1"), changes, worktree.TagIntent,
		"add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
}

// forTagged feeds a command the paths that have a tag, if any do.
func forTagged(ctx context.Context, git worktree.Git, index worktree.Table, tag byte, command ...string) error {
	var paths strings.Builder
	for name, entry := range index {
		if entry != "" && entry[0] == tag {
			paths.WriteString(name + "\x00")
		}
	}
	if paths.Len() == 0 {
		return nil
	}
	_, err := git.Feed(ctx, paths.String(), command...)
	return err
}
