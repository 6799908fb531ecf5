//go:build linux

package runc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/backend/sparse"
	"github.com/rigs/rigs/shim/guest/loop"
	"github.com/rigs/rigs/shim/pack"
)

// blankDisk is an empty ext4 file system, nearly all of which is holes.
type blankDisk struct {
	size int64
	// extents holds the rest, by offset.
	extents map[int64][]byte
}

func format(ctx context.Context, size int64) (blankDisk, error) {
	fd, err := unix.MemfdCreate("disk", unix.MFD_CLOEXEC)
	if err != nil {
		return blankDisk{}, err
	}
	file := os.NewFile(uintptr(fd), "disk")
	defer file.Close()
	if err := file.Truncate(size); err != nil {
		return blankDisk{}, err
	}
	// A disposable disk needs no journal, spare superblocks or room to grow.
	err = pack.Tool{Argv: []string{
		"mke2fs", "-q", "-t", "ext4", "-b", fmt.Sprint(loop.BlockBytes), "-i", "8192", "-m", "0",
		"-O", "^has_journal,^resize_inode,sparse_super2", "-E", "lazy_itable_init=1,num_backup_sb=0",
		fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd),
	}}.Run(ctx)
	if err != nil {
		return blankDisk{}, err
	}
	disk := blankDisk{size: size, extents: map[int64][]byte{}}
	return disk, sparse.CopyFile(func(data []byte, offset int64) (int, error) {
		disk.extents[offset] = bytes.Clone(data)
		return len(data), nil
	}, file, sparse.Extent{End: size})
}

// copyTo gives a copy of the disk, in a nameless file on dir's file system.
func (d blankDisk) copyTo(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Truncate(d.size); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	for offset, data := range d.extents {
		if _, err := file.WriteAt(data, offset); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return file, nil
}
