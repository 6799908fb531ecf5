package checkout

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/diskroom"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/worktree"
)

const pulledRefs = "refs/rigs/"

// gone keeps what a pull brought under a name that the rig has since dropped.
const gone = "gone/"

var plainID = regexp.MustCompile(`^[\w-]+$`)

// Pulled is the work of one repository.
type Pulled struct {
	// Repository is its folder, and the top one is ".".
	Repository string `json:"repository"`
	// Refs gives the object of each ref that the rig has.
	Refs worktree.Table `json:"refs"`
	// Uncommitted says whether the rig's files differ from its HEAD.
	Uncommitted bool `json:"uncommitted"`
	// LFS counts the Git LFS objects that came.
	LFS int `json:"lfs"`
	// MissingLFS names those that the rig lacks, that are damaged, or that are past the limit.
	MissingLFS []string `json:"missing_lfs,omitempty"`
}

// Prefix gives where a rig's refs go.
func Prefix(id string) string { return pulledRefs + id + "/" }

// Pull fetches a terminal's work into the checkout's repository and those inside it.
// It adds objects, and changes no ref outside Prefix.
func (c Checkout) Pull(ctx context.Context, gateway *client.Client, id string) (all []Pulled, err error) {
	if !plainID.MatchString(id) {
		return nil, fmt.Errorf("%q is not a rig's id", id)
	}
	if c.top == "" {
		return nil, fmt.Errorf("%s is not in a git repository; run `git init` there to pull into one", c.root)
	}
	// The top of a working tree needs no scratch folder.
	folders, err := Checkout{root: c.top, top: c.top}.scan(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, f := range folders {
		pulled, err := f.pull(ctx, gateway, id)
		if refusal, ok := errors.AsType[*rig.Error](err); ok && refusal.Field == "repository" && f.path != "." {
			continue // It was never pushed.
		} else if err != nil && diskroom.Full(f.git.Dir) {
			// Git does not always say so.
			return all, fmt.Errorf("pull into %s, whose disk is full: %w", f.git.Dir, err)
		} else if err != nil {
			return all, fmt.Errorf("pull into %s: %w", f.git.Dir, err)
		}
		all = append(all, pulled)
	}
	return all, nil
}

func (f *folder) pull(ctx context.Context, gateway *client.Client, id string) (Pulled, error) {
	// The rig most likely has some recent commit of ours, or of its own last pull.
	recent, recentErr := f.git.Run(ctx, "rev-list", "--max-count=100", "--ignore-missing", worktree.Head, "--")
	tips, tipsErr := f.git.Run(ctx, "for-each-ref", "--count=100", "--sort=-committerdate", "--format=%(objectname)", "refs/heads", "refs/remotes", Prefix(id))
	if err := errors.Join(recentErr, tipsErr); err != nil {
		return Pulled{}, err
	}
	have := slices.Compact(slices.Sorted(strings.FieldsSeq(recent + " " + tips)))
	bundle, err := gateway.Pull(ctx, id, schema.PullQuery{Repository: f.path, Have: have})
	if err != nil {
		return Pulled{}, err
	}
	defer bundle.Close()
	pulled, err := fetch(ctx, f.git, bundle, Prefix(id))
	if err != nil {
		return Pulled{}, err
	}
	lfs := lfsPull{download: func(ctx context.Context, ids []string) (io.ReadCloser, error) {
		return gateway.PullLFS(ctx, id, schema.LFSQuery{Repository: f.path, Objects: ids})
	}}
	if err := lfs.run(ctx, f.git, worktree.Tips(pulled.Refs)); err != nil {
		return Pulled{}, fmt.Errorf("the refs came, but pull again for the Git LFS objects: %w", err)
	}
	pulled.Repository, pulled.LFS, pulled.MissingLFS = f.path, lfs.brought, lfs.missing()
	return pulled, nil
}

// fetch takes in a bundle that may be hostile.
func fetch(ctx context.Context, git worktree.Git, bundle io.Reader, prefix string) (Pulled, error) {
	buffered := bufio.NewReader(bundle)
	refs, err := readHeader(buffered)
	if err == nil {
		err = receive(ctx, git, buffered, refs)
	}
	if err != nil {
		return Pulled{}, err
	}
	pulled := Pulled{Refs: worktree.Table{}, Uncommitted: refs[strings.TrimPrefix(worktree.WorktreeRef, "refs/")] != refs[worktree.Head]}
	for name, id := range refs {
		pulled.Refs[prefix+name] = id
	}
	before, err := git.Refs(ctx, prefix)
	if err != nil {
		return Pulled{}, err
	}
	kept, changes := worktree.Table{}, before.Changes(pulled.Refs)
	for name, id := range changes {
		if !strings.HasPrefix(name, prefix) || strings.HasPrefix(name, prefix+gone) {
			delete(changes, name)
		} else if id == "" {
			kept[prefix+gone+before[name]] = before[name]
		}
	}
	if err := git.SetRefs(ctx, "rig pull", kept); err != nil {
		return Pulled{}, err
	}
	return pulled, git.SetRefs(ctx, "rig pull", changes)
}
