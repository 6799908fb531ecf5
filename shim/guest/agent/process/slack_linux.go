package process

import (
	"fmt"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// usualSlack is how late the kernel lets a timer be by default.
	usualSlack = 50 * time.Microsecond
	agentSlack = 2 * time.Millisecond
)

// SlackenTimers lets the agent's timers be late, and not its commands'. While the
// agent works, Go's runtime sleeps for 20 µs again and again, and under emulation
// each sleep takes longer than that to begin and end.
func SlackenTimers() error {
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(agentSlack), 0); errno != 0 {
		return fmt.Errorf("slacken timers: %w", errno)
	}
	return nil
}

// keepPunctual gives the usual slack to what the caller forks, until it calls release.
func keepPunctual() (release func()) {
	runtime.LockOSThread()
	// None of these calls can fail.
	before, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(usualSlack), 0, 0, 0)
	return func() {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(before), 0, 0, 0)
		runtime.UnlockOSThread()
	}
}
