package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/dirlock"
)

const (
	// formatVersion is part of every key. Raise it when a layout changes.
	formatVersion = 1
	lockPoll      = 100 * time.Millisecond
	draftSuffix   = ".draft"
	lockSuffix    = ".lock"
)

// Progress is told each step of a long job, in words fit for a rig's detail.
type Progress func(step string)

// Store is a cache of folders that appear whole or not at all. Several
// processes may share one. Names that start with a dot are its own.
type Store struct {
	// Shared, if set, is where hosts exchange the roots of packs.
	Shared bucket.Bucket
	// Arch is the guests' architecture, by Go's name. NewStore makes it the host's.
	Arch string

	dir string
	// hold, in a pack's own store, keeps the pack from being removed.
	hold *os.File
}

// NewStore uses dir, making it when first needed.
func NewStore(dir string) *Store { return &Store{Arch: runtime.GOARCH, dir: dir} }

// within gives a store for the same guests in another folder.
func (s *Store) within(dir string, hold *os.File) *Store {
	return &Store{Arch: s.Arch, dir: dir, hold: hold}
}

// native reports whether this host could itself run the guests' programs.
func (s *Store) native() bool { return runtime.GOOS == "linux" && s.Arch == runtime.GOARCH }

// Path gives the place of a file in the store.
func (s *Store) Path(name ...string) string {
	return filepath.Join(s.dir, filepath.Join(name...))
}

// Builder fills an empty folder.
type Builder func(dir string, progress Progress) error

// Ensure gives the folder named key, building it if it is missing. Callers who
// arrive during a build wait for it and see its progress.
func (s *Store) Ensure(ctx context.Context, key string, progress Progress, build Builder) (string, error) {
	dir, stepFile := s.Path(key), s.Path("."+key+".step")
	if s.touch(key) {
		return dir, nil
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return "", fmt.Errorf("make pack folder: %w", err)
	}
	unlock, err := s.lock(ctx, key, func() {
		if step, _ := os.ReadFile(stepFile); len(step) > 0 {
			progress(string(step))
		}
	})
	if err != nil {
		return "", err
	}
	defer unlock()
	if s.touch(key) {
		return dir, nil
	}

	draft := s.Path("." + key + draftSuffix)
	defer os.RemoveAll(draft)
	defer os.Remove(stepFile)
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700), checkNotFull(s.dir)); err != nil {
		return "", fmt.Errorf("start %s: %w", key, err)
	}
	err = build(draft, func(step string) {
		_ = os.WriteFile(stepFile, []byte(step), 0o600)
		progress(step)
	})
	if err = cmp.Or(checkNotFull(s.dir), err); err == nil {
		err = publish(draft, dir)
	}
	if err != nil {
		return "", fmt.Errorf("build %s: %w", key, err)
	}
	return dir, nil
}

// touch reports whether key exists, and marks it as used for Trim.
func (s *Store) touch(key string) bool {
	return !errors.Is(os.Chtimes(s.Path(key), time.Time{}, time.Now()), fs.ErrNotExist)
}

func (s *Store) lock(ctx context.Context, key string, waiting func()) (unlock func(), err error) {
	lock := flock.New(s.Path("." + key + lockSuffix))
	for {
		locked, err := lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("lock %s: %w", key, err)
		}
		if locked {
			return func() { _ = lock.Close() }, nil
		}
		waiting()
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

// publish flushes a draft's files before naming it, so that a power cut cannot
// leave a folder that looks complete and is not.
func publish(draft, dir string) error {
	entries, err := os.ReadDir(draft)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(draft, entry.Name()))
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return os.Rename(draft, dir)
}

// Info describes a cached folder.
type Info struct {
	Name   string    `json:"name"`
	Bytes  int64     `json:"bytes"`
	UsedAt time.Time `json:"used_at"`
}

// entries lists the folders, most recently used first, without their sizes.
func (s *Store) entries() ([]Info, error) {
	found, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list packs: %w", err)
	}
	infos := []Info{}
	for _, entry := range found {
		if stat, err := entry.Info(); err == nil && entry.IsDir() && keyPattern.MatchString(entry.Name()) {
			infos = append(infos, Info{Name: entry.Name(), UsedAt: stat.ModTime()})
		}
	}
	slices.SortFunc(infos, func(a, b Info) int { return b.UsedAt.Compare(a.UsedAt) })
	return infos, nil
}

// List describes the folders, most recently used first.
func (s *Store) List() ([]Info, error) {
	infos, err := s.entries()
	for i := range infos {
		_ = filepath.WalkDir(s.Path(infos[i].Name), func(path string, _ fs.DirEntry, _ error) error {
			var stat unix.Stat_t
			if unix.Lstat(path, &stat) == nil {
				infos[i].Bytes += stat.Blocks * 512
			}
			return nil
		})
	}
	return infos, err
}

// Remove deletes a folder that List names.
func (s *Store) Remove(name string) error {
	if !keyPattern.MatchString(name) || !s.touch(name) {
		return fmt.Errorf("there is no pack named %q", name)
	}
	free, err := dirlock.Lock(s.Path(name), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("a running server uses %s; stop it first", name)
	} else if err != nil {
		return fmt.Errorf("remove %s: %w", name, err)
	}
	defer free.Close()
	return s.discard(name)
}

func (s *Store) discard(name string) error {
	// Renamed first, so that nobody finds half of it.
	doomed := s.Path("." + name + ".removed")
	if err := errors.Join(os.RemoveAll(doomed), os.Rename(s.Path(name), doomed), os.RemoveAll(doomed)); err != nil {
		return fmt.Errorf("remove %s: %w", name, err)
	}
	return nil
}

// Trim deletes all but the keep most recently used folders with that label.
func (s *Store) Trim(label string, keep int) error {
	// Builds that trim at once would each try to remove the same folder.
	turn := flock.New(s.Path(".trim.lock"))
	if err := turn.Lock(); err != nil {
		return fmt.Errorf("lock the cache: %w", err)
	}
	defer turn.Close()
	infos, err := s.entries()
	infos = slices.DeleteFunc(infos, func(info Info) bool { return !strings.HasPrefix(info.Name, label+"-") })
	for _, info := range infos[min(keep, len(infos)):] {
		err = errors.Join(err, s.Remove(info.Name))
	}
	return err
}

// DefaultDir is where packs are cached unless the operator says otherwise.
func DefaultDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = "/var/cache"
	}
	return filepath.Join(cache, "rigs", "packs")
}
