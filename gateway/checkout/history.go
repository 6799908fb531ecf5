package checkout

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/worktree"
)

// unfinished names the operations whose state stays behind, by git's file for each.
var unfinished = [][2]string{
	{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"},
	{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisect"},
}

// history is a repository as it will be sent.
type history struct {
	*folder
	worktree.Repository
	// common holds what the repository's worktrees share.
	common string
	left   []Left
}

func (f *folder) readHistory(ctx context.Context) (*history, error) {
	output, err := f.git.Run(ctx, "rev-parse", "--path-format=absolute", "--show-object-format", "--git-dir", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	facts := strings.Split(output, "\n")
	if len(facts) != 3 {
		return nil, errors.New("git 2.31 or later is needed, and a folder with no line break in its name")
	}
	h := &history{folder: f, common: facts[2], Repository: worktree.Repository{ObjectFormat: facts[0], Index: f.index}}
	if h.Config, h.left, err = f.readConfig(ctx); err != nil {
		return nil, err
	}
	if h.Refs, err = f.git.Refs(ctx, "refs/heads", "refs/tags", "refs/remotes", "refs/stash"); err != nil {
		return nil, err
	}
	h.noteLocalData(facts[1])
	delete(h.Refs, "refs/stash")
	shallow, err := os.ReadFile(filepath.Join(h.common, "shallow"))
	if h.Shallow = string(shallow); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return h, err
}

func (h *history) noteLocalData(gitDir string) {
	if h.Refs["refs/stash"] != "" {
		h.left = append(h.left, Left{GitData, h.within("stashes")})
	}
	hooks, _ := os.ReadDir(filepath.Join(h.common, "hooks")) // There may be no such folder.
	for _, hook := range hooks {
		if filepath.Ext(hook.Name()) != ".sample" {
			h.left = append(h.left, Left{GitData, "hook " + h.within(hook.Name())})
		}
	}
	for _, operation := range unfinished {
		if _, err := os.Lstat(filepath.Join(gitDir, operation[0])); err == nil {
			h.left = append(h.left, Left{GitData, "unfinished " + h.within(operation[1])})
		}
	}
}

// pack writes the objects that the rig lacks, and gives the folder that holds them.
func (h *history) pack(ctx context.Context, scratch string, theirs worktree.Repository, force bool) (string, error) {
	// Commits that were cut off at another depth say nothing of what lies below them.
	if theirs.Shallow != h.Shallow || len(theirs.Refs) == 0 {
		theirs = worktree.Repository{}
	}
	if force {
		theirs.Index = nil
	}
	have, err := h.git.Known(ctx, worktree.Tips(theirs.Refs))
	if err != nil {
		return "", err
	}
	want, err := h.stagedObjects(ctx, theirs.Index)
	if err != nil {
		return "", err
	}
	for _, tip := range worktree.Tips(h.Refs) {
		if _, had := slices.BinarySearch(have, tip); !had {
			want = append(want, tip)
		}
	}
	if len(want) == 0 {
		return "", nil
	}
	// Git would otherwise put its temporary files in the user's repository.
	git, err := h.git.Quarantined(scratch, filepath.Join(h.common, "objects"))
	if err != nil {
		return "", err
	}
	packs := filepath.Join(scratch, "pack")
	// Deltas that exist are kept, and no time goes into finding more.
	command := []string{"pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset", "--window=0", filepath.Join(packs, "pack")}
	partial := slices.ContainsFunc(slices.Collect(maps.Keys(h.Config)), func(key string) bool { return strings.HasSuffix(key, ".promisor") })
	if partial {
		command = append(command, "--missing=allow-promisor")
	}
	names, err := git.Feed(ctx, worktree.PackInput(want, have), command...)
	for name := range strings.FieldsSeq(names) {
		if partial && err == nil {
			err = os.WriteFile(filepath.Join(packs, "pack-"+name+".promisor"), nil, 0o644)
		}
	}
	return packs, err
}

// stagedObjects gives the blobs of the index that no commit brings.
func (h *history) stagedObjects(ctx context.Context, sent worktree.Table) (ids []string, err error) {
	var staged []string
	if worktree.HeadCommit(h.Refs) == "" {
		staged = h.Index.Names()
	} else {
		staged, err = h.git.Records(ctx, "diff-index", "-z", "--cached", "--name-only", "--no-renames", worktree.Head, "--")
	}
	for _, name := range staged {
		for entry := range strings.Lines(h.Index[name]) {
			if h.Index[name] != sent[name] && entry[0] != worktree.TagIntent && !strings.Contains(entry, gitlinkMode) {
				ids = append(ids, strings.Fields(entry)[2])
			}
		}
	}
	return ids, err
}
