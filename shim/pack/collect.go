package pack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/dirlock"
)

const (
	// unusedLimit is how long a pack that nothing uses is kept.
	unusedLimit = 14 * 24 * time.Hour
	// keptCustom bounds the workspaces' packs that are kept while unused.
	keptCustom = 8
)

// ensurePack is Ensure for a pack, which cannot be removed while the Pack is
// reachable: containers read their files from it by name.
func (s *Store) ensurePack(ctx context.Context, key string, recipe Recipe, progress Progress, build Builder) (Pack, error) {
	for {
		dir, err := s.Ensure(ctx, key, progress, build)
		if err != nil {
			return Pack{}, err
		}
		hold, err := dirlock.Lock(dir, unix.LOCK_SH)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return Pack{}, fmt.Errorf("hold %s: %w", key, err)
		}
		return Pack{Store: s.within(dir, hold), Recipe: recipe}, nil
	}
}

// Collect removes the packs that no process has used for unusedLimit, and the
// workspaces' packs past keptCustom. It gives their names.
func (s *Store) Collect() (removed []string, err error) {
	infos, err := s.entries()
	spare := 0
	for _, info := range infos {
		custom := strings.HasPrefix(info.Name, customLabel)
		if _, absent := os.Stat(filepath.Join(s.dir, info.Name, rootTar)); absent != nil && !custom {
			continue
		}
		free, busy := dirlock.Lock(s.Path(info.Name), unix.LOCK_EX|unix.LOCK_NB)
		if busy != nil {
			// Its time unused starts when its server lets go.
			s.touch(info.Name)
			continue
		}
		if custom {
			spare++
		}
		if time.Since(info.UsedAt) > unusedLimit || custom && spare > keptCustom {
			err, removed = errors.Join(err, s.discard(info.Name)), append(removed, info.Name)
		}
		err = errors.Join(err, free.Close())
	}
	return removed, errors.Join(err, s.sweepDrafts())
}

// sweepDrafts removes what builds left when their process was killed.
func (s *Store) sweepDrafts() error {
	drafts, err := filepath.Glob(s.Path(".*" + draftSuffix))
	for _, draft := range drafts {
		builder := flock.New(strings.TrimSuffix(draft, draftSuffix) + lockSuffix)
		if abandoned, _ := builder.TryLock(); abandoned {
			err = errors.Join(err, os.RemoveAll(draft), builder.Close())
		}
	}
	return err
}
