package local

import (
	"fmt"
	"os"
	"syscall"
)

// tethered keeps a child from the terminal's Ctrl-C, and has it shut down when
// we die. SIGKILL would lose the writes that Redis holds back during an fsync.
func tethered() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

// shortPath names an open folder briefly, within this process.
func shortPath(dir *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", dir.Fd()) }
