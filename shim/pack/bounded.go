package pack

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// spareBytes is twice what a host needs free to admit a rig.
	spareBytes = 2 << 30
	checkEvery = 16 << 20
)

// boundedFile takes what a stranger sends, and stops before that fills the disk.
type boundedFile struct {
	file *os.File
	// credit is what may be written before the disk is measured again.
	credit int
}

func createBounded(path string) (*boundedFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return &boundedFile{file: file}, err
}

func (b *boundedFile) Write(p []byte) (int, error) {
	if b.credit -= len(p); b.credit < 0 {
		if err := checkRoom(b.file.Name(), 0); err != nil {
			return 0, err
		}
		b.credit = checkEvery
	}
	return b.file.Write(p)
}

func (b *boundedFile) ReadAt(p []byte, offset int64) (int, error) { return b.file.ReadAt(p, offset) }

// checkRoom refuses to write that much more beside path.
func checkRoom(path string, bytes int64) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return fmt.Errorf("measure the disk: %w", err)
	}
	if int64(stat.Bavail)*int64(stat.Bsize)-bytes < spareBytes { //nolint:unconvert // Its type differs between systems.
		return fmt.Errorf("the host's disk would have less than %d GiB free", spareBytes>>30)
	}
	return nil
}
