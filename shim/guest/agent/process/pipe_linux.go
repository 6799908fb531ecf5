package process

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/rigs/rigs/shim/guest"
)

const (
	// readBytes fits one packet.
	readBytes = 60 << 10
	// lateReadBytes is small, since every lingering child can hold two pipes.
	lateReadBytes = 8 << 10
	// maxPipeBytes is the most that a pipe can hold, and so the most that a process
	// can have left unread when it exits.
	maxPipeBytes = 1 << 20

	readEnd, writeEnd = 0, 1
)

var buffers = sync.Pool{New: func() any { return new([readBytes]byte) }}

// newPipe gives the agent's end as a file, and the other for a child.
func newPipe(ourEnd int) (ours *os.File, theirs int, err error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return nil, 0, fmt.Errorf("make pipe: %w", err)
	}
	theirs = ends[1-ourEnd]
	// Opening /dev/stdout opens the pipe anew, which only its owner may do.
	err = errors.Join(syscall.Fchown(theirs, guest.UID, guest.UID), syscall.SetNonblock(ends[ourEnd], true))
	ours = os.NewFile(uintptr(ends[ourEnd]), "pipe")
	if err != nil {
		return nil, 0, errors.Join(err, ours.Close(), syscall.Close(theirs))
	}
	return ours, theirs, nil
}

// outlet passes on what a process writes to a pipe or terminal.
type outlet struct {
	file *os.File
	// shared says that children of the process still hold the other end.
	shared bool
	done   chan struct{}
}

// newOutlet calls emit, which must not keep the data, until finish returns.
func newOutlet(file *os.File, emit func([]byte)) *outlet {
	o := &outlet{file: file, done: make(chan struct{})}
	go func() {
		defer close(o.done)
		buf := buffers.Get().(*[readBytes]byte)
		defer buffers.Put(buf)
		for {
			n, err := file.Read(buf[:])
			if err != nil {
				o.shared = errors.Is(err, os.ErrDeadlineExceeded) && o.drain(buf[:], emit)
				return
			}
			emit(buf[:n])
		}
	}()
	return o
}

// drain emits what is waiting to be read, and reports whether more may come.
func (o *outlet) drain(buf []byte, emit func([]byte)) (more bool) {
	raw, err := o.file.SyscallConn()
	if err != nil {
		return false
	}
	for total := 0; total < maxPipeBytes; {
		var n int
		if raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), buf) }) != nil || n <= 0 {
			return errors.Is(err, syscall.EAGAIN)
		}
		emit(buf[:n])
		total += n
	}
	return true
}

// finish returns once everything written so far has been emitted, without
// waiting for children that hold the other end.
func (o *outlet) finish() {
	select {
	case <-o.done:
	default:
		_ = o.file.SetReadDeadline(time.Unix(1, 0))
		<-o.done
	}
}

// release closes a finished pipe once nothing writes to it, so that no child
// that outlives its command dies of SIGPIPE. What they write goes to late.
func (o *outlet) release(late func([]byte)) {
	if !o.shared {
		_ = o.file.Close()
		return
	}
	go func() {
		_ = o.file.SetReadDeadline(time.Time{})
		defer o.file.Close()
		for buf := make([]byte, lateReadBytes); ; {
			n, err := o.file.Read(buf)
			if err != nil {
				return
			}
			late(buf[:n])
		}
	}()
}
