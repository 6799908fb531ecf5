package backend

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Allocated gives the bytes that a sparse file takes.
func Allocated(file *os.File) (uint64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, fmt.Errorf("measure disk: %w", err)
	}
	return allocated(info), nil
}

// AllocatedUnder gives the bytes that a folder takes. What it cannot see, as
// when files come and go during the walk, counts for nothing.
func AllocatedUnder(dir string) (taken uint64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				taken += allocated(info)
			}
		}
		return nil
	})
	return taken
}

func allocated(info fs.FileInfo) uint64 { return uint64(info.Sys().(*syscall.Stat_t).Blocks) * 512 }
