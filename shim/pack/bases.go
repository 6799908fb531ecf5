package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/s2"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/rig"
)

const (
	baseLabel = "base"
	baseName  = "disk"
	// keptBases bounds the cache. The bucket has the rest.
	keptBases    = 4
	maxBaseBytes = 256 << 30
	// defaultBasesBytes is hundreds of builds of the default packs.
	defaultBasesBytes = 200 << 30
)

// BaseDisk names the root disk that a saved machine's writes lie over.
type BaseDisk struct {
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
}

// DescribeBase reads the whole of a root disk.
func DescribeBase(file *os.File) (disk BaseDisk, err error) {
	disk.SHA256, disk.Bytes, err = checksumOf(io.NewSectionReader(file, 0, maxBaseBytes))
	return disk, err
}

// Bases keeps the root disks of one workspace's saved machines. No two builds
// of a pack are alike, so the cache alone could not bring one back.
type Bases struct {
	Bucket    bucket.Bucket
	Workspace string
	// MaxBytes is the stored size from which no new disk is kept. Zero is the default.
	MaxBytes uint64
}

// folder lies among the workspace's imports, which never expire and go with it.
func (b Bases) folder() string { return sharedImports(b.Workspace) + "/bases" }

func (b Bases) name(disk BaseDisk) string { return b.folder() + "/" + disk.SHA256 + "/disk.s2" }

func (b Bases) checkQuota(ctx context.Context) error {
	stored, err := b.Bucket.Size(ctx, b.folder())
	if err != nil {
		return fmt.Errorf("measure the base disks: %w", err)
	}
	if limit := cmp.Or(b.MaxBytes, defaultBasesBytes); uint64(stored) >= limit {
		return rig.Errorf(rig.NoCapacity, "the workspace's base disks in the archive have reached the limit of %s, and this rig needs a new one; ask the operator to raise --workspace-bases", humanize.IBytes(limit))
	}
	return nil
}

// Check fails with rig.NotFound unless the disk is kept.
func (b Bases) Check(ctx context.Context, disk BaseDisk) error {
	if !ChecksumPattern.MatchString(disk.SHA256) || disk.Bytes <= 0 || disk.Bytes > maxBaseBytes {
		return rig.Errorf(rig.Invalid, "the saved machine does not name a base disk")
	}
	object, err := b.Bucket.Get(ctx, b.name(disk))
	if errors.Is(err, fs.ErrNotExist) {
		return rig.Errorf(rig.NotFound, "the saved machine's base disk %.12s is not in this host's archive; give every host the same one", disk.SHA256)
	} else if err != nil {
		return fmt.Errorf("look for the base disk: %w", err)
	}
	return object.Close()
}

// Keep stores file, which disk describes, unless it is there already.
func (b Bases) Keep(ctx context.Context, cache *Store, disk BaseDisk, file *os.File) error {
	// A second name costs no room and spares this host a download, where it can be made.
	_, _ = cache.ensureBase(ctx, disk, func(string) {}, func(path string) error {
		return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(file.Fd())), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	})
	if err := b.Check(ctx, disk); !rig.HasCode(err, rig.NotFound) {
		return err
	}
	if err := b.checkQuota(ctx); err != nil {
		return err
	}
	packed, sink := io.Pipe()
	defer packed.Close()
	go func() {
		packer := s2.NewWriter(sink)
		_, err := packer.ReadFrom(io.NewSectionReader(file, 0, disk.Bytes))
		sink.CloseWithError(errors.Join(err, packer.Close()))
	}()
	if err := b.Bucket.Put(ctx, b.name(disk), packed); err != nil {
		return fmt.Errorf("keep the base disk: %w", err)
	}
	return nil
}

// Open gives a kept disk for reading, fetching it into the cache if need be.
func (b Bases) Open(ctx context.Context, cache *Store, disk BaseDisk, progress Progress) (*os.File, error) {
	// Even if it is cached, since it may be another workspace's.
	if err := b.Check(ctx, disk); err != nil {
		return nil, err
	}
	path, err := cache.ensureBase(ctx, disk, progress, func(path string) error {
		progress("fetching the saved machine's base disk")
		return b.fetch(ctx, disk, path)
	})
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

func (s *Store) ensureBase(ctx context.Context, disk BaseDisk, progress Progress, create func(path string) error) (string, error) {
	// The key holds too little of the checksum to stand for it.
	name := baseName + "-" + disk.SHA256
	dir, err := s.Ensure(ctx, Key(baseLabel, disk.SHA256), progress, func(dir string, _ Progress) error {
		if err := create(filepath.Join(dir, name)); err != nil {
			return err
		}
		return s.Trim(baseLabel, keptBases-1)
	})
	return filepath.Join(dir, name), err
}

func (b Bases) fetch(ctx context.Context, disk BaseDisk, path string) error {
	ctx, cancel := withFetchLimit(ctx)
	defer cancel()
	object, err := b.Bucket.Get(ctx, b.name(disk))
	if err != nil {
		return err
	}
	defer object.Close()
	target, err := createBounded(path)
	if err != nil {
		return err
	}
	found, _, err := checksumOf(io.TeeReader(io.LimitReader(s2.NewReader(object), disk.Bytes), target))
	if err := errors.Join(err, target.file.Close()); err != nil {
		return err
	}
	if found != disk.SHA256 {
		return fmt.Errorf("%s has the checksum %s", b.name(disk), found)
	}
	return nil
}
