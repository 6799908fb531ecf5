package confine

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data, on a little-endian host.
const (
	callOffset      = 0
	archOffset      = 4
	firstArgOffset  = 16
	secondArgOffset = 24
	// firstForeignCall is where the numbers of the x32 ABI start.
	firstForeignCall = 0x40000000
)

// setOwnerRequest is FIOSETOWN.
const setOwnerRequest = 0x8901

// deniedCalls reach past Landlock, or past its older versions: sockets, other
// processes, and the attributes of files.
var deniedCalls = append([]uint32{
	unix.SYS_SOCKET, unix.SYS_CONNECT, unix.SYS_IO_URING_SETUP,
	unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_OPEN,
	unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_UNSHARE, unix.SYS_SETNS,
	unix.SYS_TRUNCATE, unix.SYS_UTIMENSAT,
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT,
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
}, olderDeniedCalls...)

func answer(errno unix.Errno) bpf.Instruction {
	return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

// denyWhen refuses call if the argument at offset compares with any of values as
// cond says. It leaves the call's number loaded.
func denyWhen(call, offset uint32, cond bpf.JumpTest, values ...uint32) (program []bpf.Instruction) {
	for _, value := range values {
		program = append(program,
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 4},
			bpf.LoadAbsolute{Off: offset, Size: 4},
			bpf.JumpIf{Cond: cond, Val: value, SkipFalse: 1},
			answer(unix.EPERM),
			bpf.LoadAbsolute{Off: callOffset, Size: 4},
		)
	}
	return program
}

func (p Policy) restrictCalls() error {
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: auditArch, SkipTrue: 1},
		answer(unix.ENOSYS),
		bpf.LoadAbsolute{Off: callOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpLessThan, Val: firstForeignCall, SkipTrue: 1},
		answer(unix.ENOSYS),
	}
	for _, call := range deniedCalls {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 1}, answer(unix.EPERM))
	}
	// Before Linux 6.12, Landlock leaves signals alone. A program may signal its own
	// threads, but not have a descriptor or a limit signal another process.
	program = slices.Concat(program,
		denyWhen(unix.SYS_TGKILL, firstArgOffset, bpf.JumpNotEqual, uint32(os.Getpid())),
		denyWhen(unix.SYS_PRLIMIT64, firstArgOffset, bpf.JumpNotEqual, 0),
		denyWhen(unix.SYS_FCNTL, secondArgOffset, bpf.JumpEqual, unix.F_SETOWN, unix.F_SETOWN_EX),
		denyWhen(unix.SYS_IOCTL, secondArgOffset, bpf.JumpEqual, setOwnerRequest, unix.SIOCSPGRP),
	)
	if p.IgnoreHolePunching {
		program = append(program,
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_FALLOCATE, SkipFalse: 4},
			bpf.LoadAbsolute{Off: secondArgOffset, Size: 4},
			bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: unix.FALLOC_FL_PUNCH_HOLE, SkipFalse: 1},
			answer(0),
			answer(unix.EOPNOTSUPP),
		)
	}
	raw, err := bpf.Assemble(append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}))
	if err != nil {
		return err
	}
	filter := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return errno
	}
	return nil
}
