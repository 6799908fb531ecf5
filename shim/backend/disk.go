package backend

import (
	"fmt"
	"os"
	"syscall"
)

// Allocated gives the bytes that a sparse file takes.
func Allocated(file *os.File) (uint64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, fmt.Errorf("measure disk: %w", err)
	}
	return uint64(info.Sys().(*syscall.Stat_t).Blocks) * 512, nil
}
