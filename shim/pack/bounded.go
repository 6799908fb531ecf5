package pack

import (
	"os"

	"github.com/rigs/rigs/shim/diskroom"
	"github.com/rigs/rigs/shim/rig"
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
	free, err := diskroom.Free(path)
	if err == nil && int64(free)-bytes < spareBytes {
		return rig.Errorf(rig.NoCapacity, "the host's disk would have less than %d GiB free", spareBytes>>30)
	}
	return err
}

// checkNotFull comes before and after a build, whose programs and guests may
// pass over a failed write, or fail with no word of its cause.
func checkNotFull(dir string) error {
	if diskroom.Full(dir) {
		return rig.Errorf(rig.NoCapacity, "the disk of the host's packs is full; free some room, or choose another --pack-dir")
	}
	return nil
}
