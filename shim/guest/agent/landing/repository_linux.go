package landing

import (
	"context"
	"errors"
	"os"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/worktree"
)

// repositoryMerge compares three states of one repository.
type repositoryMerge struct {
	*merge
	folder                  string
	git                     worktree.Git
	base, current, incoming worktree.Repository
}

// mergeRepository plans a repository's update, and gives its state as pushed.
func (m *merge) mergeRepository(ctx context.Context, folder string, plan worktree.Repository) (worktree.Repository, error) {
	r := repositoryMerge{merge: m, folder: folder, git: gitIn(inWorktree(folder)), base: m.base.Repositories[folder], incoming: plan}
	r.incoming.Index = r.base.Index.With(plan.Index)
	packs := m.envelope + "/" + strings.TrimPrefix(worktree.PackFolder(folder), worktree.Envelope)
	if !isRepository(folder) {
		return r.incoming, r.create(ctx, packs)
	}
	// New objects harm nothing, and show which of the rig's commits the push contains.
	if err := addPacks(ctx, r.git, packs); err != nil {
		return plan, err
	}
	changes, err := r.compare(ctx)
	m.steps = append(m.steps, func() error { return update(ctx, r.git, r.current, changes) })
	m.late = append(m.late, func() error { return markIntents(ctx, r.git, changes.Index) })
	return r.incoming, err
}

// create builds the repository in the stage, from where one rename lands it.
func (r *repositoryMerge) create(ctx context.Context, packs string) error {
	staged := path.Join(r.tree, r.folder)
	git := gitIn(staged)
	if err := os.MkdirAll(staged, 0o755); err != nil {
		return err
	}
	if _, err := (worktree.Git{Dir: staged}).Run(ctx, "init", "--quiet", "--template=", "--object-format="+r.incoming.ObjectFormat); err != nil {
		return err
	}
	err := errors.Join(os.Mkdir(staged+"/.git/hooks", 0o755), os.Mkdir(staged+"/.git/info", 0o755), addPacks(ctx, git, packs))
	if err != nil {
		return err
	}
	if exists(guest.Worktree) {
		r.late = append(r.late, func() error { return os.Rename(staged+"/.git", inWorktree(r.folder)+"/.git") })
		r.folders = append(r.folders, r.folder)
	}
	r.late = append(r.late, func() error { return markIntents(ctx, r.git, r.incoming.Index) })
	var parts errgroup.Group
	parts.Go(func() error { return r.writeIndex(staged + "/.git") })
	rest := r.incoming
	rest.Index = nil
	return errors.Join(update(ctx, git, worktree.Repository{}, rest), parts.Wait())
}

// compare gives the changes to make: those of the sender's side.
func (r *repositoryMerge) compare(ctx context.Context) (changes worktree.Repository, err error) {
	if r.current.Refs, err = r.git.Refs(ctx); err != nil {
		return changes, err
	}
	if r.current.Index, err = r.git.Index(ctx); err != nil {
		return changes, err
	}
	if r.current.Config, err = r.git.Config(ctx, func(scope string) bool { return scope == "local" }); err != nil {
		return changes, err
	}
	r.current.Shallow, changes.Shallow = r.base.Shallow, r.incoming.Shallow
	// Where both sides changed a setting, the rig's stays.
	changes.Config = r.threeWay(r.base.Config, r.current.Config, r.incoming.Config, func(string) bool { return r.force })
	if changes.Refs, err = r.compareRefs(ctx); err != nil {
		return changes, err
	}
	if err := r.compareHeads(ctx, changes.Refs); err != nil {
		return changes, err
	}
	changes.Index = r.threeWay(r.base.Index, r.current.Index, r.incoming.Index, func(name string) bool {
		r.conflict("staged ", path.Join(r.folder, name))
		return true
	})
	if r.force {
		changes.Index = r.current.Index.Changes(r.incoming.Index)
	}
	return changes, nil
}

// threeWay gives the sender's changes that current lacks. Where current has changed
// too, prefer decides. A forced push counts everything as changed.
func (r *repositoryMerge) threeWay(base, current, incoming worktree.Table, prefer func(name string) bool) worktree.Table {
	changes := worktree.Table{}
	for name, value := range current.Changes(incoming) {
		sent := value != base[name] || r.force && value != ""
		if sent && (current[name] == base[name] || prefer(name)) {
			changes[name] = value
		}
	}
	return changes
}

// contains reports whether the history of tip has commit.
func (r *repositoryMerge) contains(ctx context.Context, tip, commit string) (bool, error) {
	if !worktree.IsObjectID(tip) || !worktree.IsObjectID(commit) {
		return false, nil
	}
	_, yes, err := r.git.Ask(ctx, "merge-base", "--is-ancestor", commit, tip)
	return yes, err
}

func (r *repositoryMerge) compareRefs(ctx context.Context) (changes worktree.Table, err error) {
	changes = r.threeWay(r.base.Refs, r.current.Refs, r.incoming.Refs, func(name string) bool {
		if name == worktree.Head || r.force {
			return true
		}
		if !strings.HasPrefix(name, "refs/tags/") {
			ahead, failure := r.contains(ctx, r.incoming.Refs[name], r.current.Refs[name])
			// The rig may have fetched for itself, which is no work to lose.
			if err = errors.Join(err, failure); ahead || strings.HasPrefix(name, "refs/remotes/") {
				return ahead
			}
		}
		r.conflict(r.refKind(), name)
		return true
	})
	return changes, err
}

func (r *repositoryMerge) refKind() string {
	if r.folder == "." {
		return "ref "
	}
	return r.folder + "'s ref "
}

// compareHeads handles a push that checks out another commit or branch. The rig must
// then be where it was left, or on a commit that the push contains.
func (r *repositoryMerge) compareHeads(ctx context.Context, changes worktree.Table) error {
	const head = worktree.Head
	base, current, incoming := worktree.HeadCommit(r.base.Refs), worktree.HeadCommit(r.current.Refs), worktree.HeadCommit(r.incoming.Refs)
	if base == incoming && r.base.Refs[head] == r.incoming.Refs[head] {
		return nil
	}
	branch := r.current.Refs[head]
	if branch != r.incoming.Refs[head] {
		changes[head] = r.incoming.Refs[head]
	}
	if current == base && (base == "" || branch == r.base.Refs[head] || branch == r.incoming.Refs[head]) {
		return nil
	}
	contained, err := r.contains(ctx, incoming, current)
	if err != nil || contained && current != base {
		return errors.Join(err, r.settleCommits(ctx, current))
	}
	r.conflict(r.refKind(), strings.TrimPrefix(branch, worktree.SymbolicPrefix))
	return nil
}

// settleCommits lets the push replace what is in the rig only as it was committed.
func (r *repositoryMerge) settleCommits(ctx context.Context, commit string) error {
	names := func(args ...string) (map[string]bool, error) {
		records, err := r.git.Records(ctx, append([]string{"diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=dirty"}, args...)...)
		set := make(map[string]bool, len(records))
		for _, name := range records {
			set[name] = true
		}
		return set, err
	}
	staged, stagedErr := names("--cached", commit, "--")
	unstaged, unstagedErr := names()
	if err := errors.Join(stagedErr, unstagedErr); err != nil {
		return err
	}
	committed := worktree.Table{}
	for name, entry := range r.base.Index.Changes(r.current.Index) {
		if staged[name] {
			continue
		}
		committed[name] = entry
		// A path that the commits removed may hold an untracked file by now.
		file := path.Join(r.folder, name)
		if unstaged[name] || entry == "" && exists(inWorktree(file)) {
			continue
		}
		r.settled[file] = true
		// The sender has had this file and removed it, or it would be here.
		if r.files[file] == "" && r.merge.base.Digests[file] == "" && r.incoming.Index[name] == "" {
			r.deleted[file] = true
		}
	}
	r.base.Index = r.base.Index.With(committed)
	return nil
}
