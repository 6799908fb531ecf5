package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// inPipeline reports whether a shell made this pipe for us, as in
// `slow | rig exec`. Such a shell keeps neither end, whereas a parent that
// hands down its own input, or might write some, still holds the pipe.
func inPipeline(pipe fs.FileInfo) bool {
	dir := fmt.Sprintf("/proc/%d/fd", os.Getppid())
	descriptors, err := os.ReadDir(dir)
	for _, descriptor := range descriptors {
		held, err := os.Stat(filepath.Join(dir, descriptor.Name()))
		if os.IsPermission(err) || err == nil && os.SameFile(held, pipe) {
			return false
		}
	}
	return err == nil
}

// arrivedLate reports whether a pipe that looked idle has since been written to.
func arrivedLate(stdin *os.File) bool {
	unread, err := unix.IoctlGetUint32(int(stdin.Fd()), unix.TIOCINQ)
	return err == nil && unread > 0 && !term.IsTerminal(int(stdin.Fd()))
}
