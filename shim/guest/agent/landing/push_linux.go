package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/worktree"
)

const namedConflicts = 20

// merge is a push that has arrived whole. It finds every conflict before it
// changes anything.
type merge struct {
	*stage
	base  state
	force bool
	// deleted holds the files that the sender no longer has.
	deleted map[string]bool
	// settled holds the files whose changes in the rig are commits that the push contains.
	settled   map[string]bool
	conflicts []string
	// steps apply the push, and late ones need its folders.
	steps, late []func() error
	landed      worktree.Landed
}

func (o Order) push(ctx context.Context, input io.Reader) (worktree.Landed, error) {
	staged, err := unpack(o.Scratch, input)
	if err != nil {
		return worktree.Landed{}, err
	}
	lock := flock.New(guest.WorktreeState + "/lock")
	if err := lock.Lock(); err != nil {
		return worktree.Landed{}, fmt.Errorf("lock worktree: %w", err)
	}
	defer lock.Close()
	m := &merge{stage: staged, force: o.Force, deleted: map[string]bool{}, settled: map[string]bool{}}
	if m.base, err = loadState(); err != nil {
		return worktree.Landed{}, err
	}
	if err := m.followPlan(ctx); err != nil {
		return worktree.Landed{}, err
	}
	if err := m.mergeFiles(); err != nil {
		return worktree.Landed{}, err
	}
	if len(m.conflicts) > 0 {
		return worktree.Landed{}, m.refusal()
	}
	err = m.apply(o.nextState())
	return m.landed, err
}

// nextState exists while a push is being applied.
func (o Order) nextState() string { return o.Scratch + "/state" }

// followPlan takes in what `rig push` adds to a plain archive.
func (m *merge) followPlan(ctx context.Context) error {
	// A file that came without a stamp is not the next sender's to delete.
	for name := range m.files {
		delete(m.base.Stamps, name)
	}
	data, err := os.ReadFile(m.envelope + "/" + path.Base(worktree.PlanName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	plan, err := worktree.DecodeListing(data)
	if err != nil {
		return rig.FieldError("body", "has a bad plan: %v", err)
	}
	if plan.Revision != m.base.Revision {
		return errors.New("another push came between, so nothing was changed; push again")
	}
	for name, stamp := range plan.Stamps {
		if stamp != 0 {
			m.base.Stamps[name] = stamp
		} else if m.base.Digests[name] != "" {
			m.deleted[name] = true
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(plan.Repositories)) {
		if !filepath.IsLocal(folder) {
			return rig.FieldError("body", "has a repository outside the worktree")
		}
		if plan.Repositories[folder], err = m.mergeRepository(ctx, folder, plan.Repositories[folder]); err != nil {
			return fmt.Errorf("update the repository in %s: %w", inWorktree(folder), err)
		}
	}
	m.base.Repositories = plan.Repositories
	return nil
}

// conflict records what the push would destroy, unless it is forced.
func (m *merge) conflict(kind, name string) {
	if !m.force {
		m.conflicts = append(m.conflicts, kind+strconv.Quote(name))
	}
}

func (m *merge) refusal() error {
	slices.Sort(m.conflicts)
	all := slices.Compact(m.conflicts)
	names := strings.Join(all[:min(len(all), namedConflicts)], ", ")
	if more := len(all) - namedConflicts; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Errorf("the push conflicts with work in the rig, so nothing was changed; pull and merge that work, or force the push to replace it: %s", names)
}

// apply writes the next state first, since that is what a full disk would stop.
func (m *merge) apply(nextState string) error {
	m.base.Revision++
	maps.Copy(m.base.Digests, m.files)
	for name := range m.deleted {
		delete(m.base.Digests, name)
		delete(m.base.Stamps, name)
	}
	if err := write(nextState, m.base); err != nil {
		return err
	}
	for _, step := range slices.Concat(m.steps, m.late) {
		if err := step(); err != nil {
			return fmt.Errorf("the push landed in part, and a retry will finish it: %w", err)
		}
	}
	if err := os.Symlink(guest.Worktree, guest.WorkingFolder); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Rename(nextState, statePath)
}
