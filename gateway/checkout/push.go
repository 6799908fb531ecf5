package checkout

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/wire"
	"github.com/rigs/rigs/shim/worktree"
)

// Pushed is a push that has landed, and what it left behind.
type Pushed struct {
	schema.Pushed
	Left []Left `json:"left"`
}

// push is one on its way.
type push struct {
	Checkout
	scratch   string
	force     bool
	theirs    worktree.Listing
	folders   []folder
	histories []*history
	left      []Left
}

// Push sends a terminal what has changed since the last push to it.
func (c Checkout) Push(ctx context.Context, gateway *client.Client, id string, force bool) (pushed Pushed, err error) {
	err = withScratch("", func(scratch string) error {
		p := &push{Checkout: c, scratch: scratch, force: force}
		var listing errgroup.Group
		listing.Go(func() (err error) {
			p.theirs, err = gateway.ListWorktree(ctx, id)
			return err
		})
		if err := errors.Join(p.read(ctx), listing.Wait()); err != nil {
			return err
		}
		pushed.Pushed, err = p.send(ctx, gateway, id)
		pushed.Left = slices.Compact(p.left)
		return err
	})
	return pushed, err
}

func (p *push) read(ctx context.Context) (err error) {
	if p.folders, err = p.scan(ctx, p.scratch); err != nil {
		return err
	}
	if p.top != "" && p.top != p.root {
		p.left = append(p.left, Left{GitData, "the history of " + p.top})
	}
	for i, f := range p.folders {
		if !f.history {
			continue
		}
		h, err := p.folders[i].readHistory(ctx)
		if err != nil {
			return fmt.Errorf("read the repository in %s: %w", f.git.Dir, err)
		}
		p.histories, p.left = append(p.histories, h), append(p.left, h.left...)
	}
	return nil
}

func (p *push) send(ctx context.Context, gateway *client.Client, id string) (schema.Pushed, error) {
	query := schema.PushQuery{Force: p.force, Unfiltered: true}
	if p.folders[0].history {
		query.CodeHosts = codeHosts(p.histories[0].Repository)
	}
	writing, stop := context.WithCancel(ctx)
	defer stop()
	body, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := p.write(writing, w)
		written <- err
		w.CloseWithError(err)
	}()
	pushed, err := gateway.Push(ctx, id, query, body)
	stop()
	_ = body.Close()
	// Our own failure says more than the broken request that it causes.
	if failure := <-written; failure != nil && !errors.Is(failure, io.ErrClosedPipe) && !errors.Is(failure, context.Canceled) {
		err = failure
	}
	return pushed, err
}

// write makes the archive. Git packs the history while the files go out.
func (p *push) write(ctx context.Context, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, chunkBytes)
	a := newArchive(p.root, buffered, p.theirs.Stamps, p.force)
	packs := make([]string, len(p.histories))
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() (err error) {
		for i, h := range p.histories {
			if packs[i], err = h.pack(ctx, filepath.Join(p.scratch, strconv.Itoa(i)), p.theirs.Repositories[h.path], p.force); err != nil {
				return fmt.Errorf("pack the history of %s: %w", h.git.Dir, err)
			}
		}
		return nil
	})
	work.Go(func() error {
		for _, f := range p.folders {
			ignored, err := f.listIgnored(ctx)
			if p.left = append(p.left, ignored...); err != nil {
				return err
			}
		}
		return nil
	})
	work.Go(func() error { return p.writeFiles(a) })
	if err := work.Wait(); err != nil {
		return err
	}
	p.left = append(a.left, p.left...)
	for i, from := range packs {
		if from == "" {
			continue
		}
		if err := a.addPacks(from, worktree.PackFolder(p.histories[i].path)); err != nil {
			return err
		}
	}
	if err := p.writePlan(a); err != nil {
		return err
	}
	return errors.Join(a.tar.Close(), buffered.Flush())
}

func (p *push) writeFiles(a *archive) error {
	for _, f := range p.folders {
		for _, name := range f.index.Names() {
			if f.withheld[name] {
				a.left = append(a.left, Left{Secret, f.within(name)})
				continue
			}
			err := a.add(f.within(name), true)
			if err == nil && strings.Contains(f.index[name], gitlinkMode) {
				err = a.addFolder(f.within(name))
			}
			if err != nil {
				return err
			}
		}
		for _, name := range f.untracked {
			if err := a.add(f.within(name), false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *push) writePlan(a *archive) error {
	plan := worktree.Listing{Version: worktree.Version, Revision: p.theirs.Revision, Stamps: a.stamps, Repositories: map[string]worktree.Repository{}}
	for name := range a.sent {
		plan.Stamps[name] = 0
	}
	for _, h := range p.histories {
		changed := h.Repository
		changed.Index = p.theirs.Repositories[h.path].Index.Changes(h.Index)
		plan.Repositories[h.path] = changed
	}
	data, err := wire.Marshal(plan)
	if err == nil {
		err = a.tar.WriteHeader(&tar.Header{Name: worktree.PlanName, Mode: 0o600, Size: int64(len(data))})
	}
	if err == nil {
		_, err = a.tar.Write(data)
	}
	return err
}
