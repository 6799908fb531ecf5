package cli

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/rigs/rigs/shim/libproc"
)

// countUnread is FIONREAD.
const countUnread = 0x4004667f

// inPipeline reports whether a shell made the pipe on our input, and kept neither end.
func inPipeline(fs.FileInfo) bool {
	shared, err := libproc.SharesPipe(os.Getpid(), unix.Stdin, os.Getppid())
	return err == nil && !shared
}

// arrivedLate reports whether a pipe that looked idle has since been written to.
func arrivedLate(stdin *os.File) bool {
	unread, err := unix.IoctlGetInt(int(stdin.Fd()), countUnread)
	return err == nil && unread > 0 && !term.IsTerminal(int(stdin.Fd()))
}
