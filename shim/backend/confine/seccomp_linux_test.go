package confine

import (
	"os"
	"os/exec"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The filter is tried alone, as on a kernel whose Landlock does not scope signals.
// No call here delivers one.
func TestTheFilterDeniesEveryWayToSignalAnotherProcess(t *testing.T) {
	other := exec.Command("sleep", "600")
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = other.Process.Kill(), other.Wait() }()
	pid := other.Process.Pid
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(socket)
	handle, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(handle)
	queued := &unix.Siginfo{Code: -1}
	failure := func(_, _ uintptr, errno unix.Errno) error {
		if errno != 0 {
			return errno
		}
		return nil
	}
	ways := map[string]func() error{
		"kill":   func() error { return unix.Kill(pid, 0) },
		"tgkill": func() error { return unix.Tgkill(pid, pid, 0) },
		"tkill":  func() error { return failure(unix.Syscall(unix.SYS_TKILL, uintptr(pid), 0, 0)) },
		"sigqueue": func() error {
			return failure(unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(pid), 0, uintptr(unsafe.Pointer(queued))))
		},
		"tgsigqueue": func() error {
			return failure(unix.Syscall6(unix.SYS_RT_TGSIGQUEUEINFO, uintptr(pid), uintptr(pid), 0, uintptr(unsafe.Pointer(queued)), 0, 0))
		},
		"pidfd": func() error { return unix.PidfdSendSignal(handle, 0, nil, 0) },
		"F_SETOWN_EX": func() error {
			return failure(unix.Syscall(unix.SYS_FCNTL, uintptr(socket), unix.F_SETOWN_EX, uintptr(unsafe.Pointer(&[2]int32{1, int32(pid)}))))
		},
		"SIOCSPGRP": func() error { return unix.IoctlSetPointerInt(socket, unix.SIOCSPGRP, pid) },
		"prlimit":   func() error { return unix.Prlimit(pid, unix.RLIMIT_CPU, nil, new(unix.Rlimit)) },
		"F_SETOWN": func() error {
			return failure(unix.Syscall(unix.SYS_FCNTL, uintptr(socket), unix.F_SETOWN, uintptr(pid)))
		},
		"FIOSETOWN": func() error { return unix.IoctlSetPointerInt(socket, setOwnerRequest, pid) },
	}
	for name, try := range ways {
		if err := try(); err != nil {
			t.Errorf("%s fails even with no filter: %v", name, err)
		}
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // The thread, and its filter, end with the goroutine.
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			t.Error(err)
		} else if err := (Policy{}).restrictCalls(); err != nil {
			t.Error(err)
		}
		for name, try := range ways {
			if try() == nil {
				t.Errorf("%s reached another process", name)
			}
		}
		if err := unix.Tgkill(os.Getpid(), unix.Gettid(), 0); err != nil {
			t.Errorf("cannot signal its own thread: %v", err)
		}
	}()
	<-done
}
