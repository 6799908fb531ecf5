package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/account"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// hangUpWait is how long a shell may outlive its terminal before it is killed.
	hangUpWait = 5 * time.Second
	// endOfFile is Ctrl-D.
	endOfFile      = "\x04"
	endOfFilePause = 200 * time.Millisecond
)

// Shell runs a login shell on a new terminal and gives its exit code. The end
// of ctx hangs up, which jobs under nohup survive. If the connection breaks, as
// it does in a copy of the machine, the next call takes that shell over instead.
func (r *Runner) Shell(ctx context.Context, request guest.ShellRequest, stream *wire.Stream) (code int, err error) {
	cols, rows := cmp.Or(request.Cols, 80), cmp.Or(request.Rows, 24)
	defer r.succeed(ctx, stream)()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	t := r.adopt()
	if t != nil {
		t.resume(stream, cols, rows)
	} else if t, err = r.startShell(cols, rows, request.Env, stream); err != nil {
		return 0, err
	}
	go t.typeInto(stream)
	select {
	case <-t.shell.exited:
		t.screen.finish()
		_ = t.master.Close()
		return t.shell.code, nil
	case <-ctx.Done():
	}
	if stream.Broken() && !t.inputEnded.Load() && r.orphan(t) {
		return 0, context.Cause(ctx)
	}
	_ = t.master.Close()
	select {
	case <-t.shell.exited:
	case <-time.After(hangUpWait):
		r.kill(t.shell)
	}
	return 0, context.Cause(ctx)
}

func (r *Runner) startShell(cols, rows uint16, env rig.Env, stream *wire.Stream) (*terminal, error) {
	master, slave, err := openTerminal(cols, rows)
	if err != nil {
		return nil, fmt.Errorf("open terminal: %w", err)
	}
	c, err := r.fork(launch{
		path:     shell,
		argv:     []string{"-bash"},
		dir:      account.Resolve(""),
		env:      environ(rig.Env{"TERM": "xterm-256color"}, env),
		stdio:    [3]uintptr{slave.Fd(), slave.Fd(), slave.Fd()},
		terminal: true,
	})
	_ = slave.Close()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start shell: %w", err), master.Close())
	}
	t := &terminal{master: master, shell: c, viewer: stream}
	t.screen = newOutlet(master, t.show)
	return t, nil
}

func openTerminal(cols, rows uint16) (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	// Only a file that is made non-blocking from the start can be closed mid-read.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, errors.Join(err, slave.Close())
	}
	err = unix.SetNonblock(fd, true)
	master = os.NewFile(uintptr(fd), "terminal")
	if err = errors.Join(err, slave.Chown(guest.UID, -1), resize(master, cols, rows), useUTF8(slave)); err != nil {
		return nil, nil, errors.Join(err, master.Close(), slave.Close())
	}
	return master, slave, nil
}

// useUTF8 makes backspace erase a whole character in programs that read lines.
func useUTF8(terminal *os.File) error {
	modes, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	if err != nil {
		return err
	}
	modes.Iflag |= unix.IUTF8
	return unix.IoctlSetTermios(int(terminal.Fd()), unix.TCSETS, modes)
}

func resize(master *os.File, cols, rows uint16) error {
	return pty.Setsize(master, &pty.Winsize{Cols: cols, Rows: rows})
}

// typeInto passes on keys and resizes until the terminal closes.
func (t *terminal) typeInto(stream *wire.Stream) {
	master, midLine := t.master, false
	for {
		channel, data, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			t.inputEnded.Store(true)
			endInput(master, midLine)
		}
		if err != nil {
			return
		}
		if channel == wire.Data && len(data) > 0 {
			_, _ = master.Write(data) // fails only as the shell ends
			last := data[len(data)-1]
			midLine = last != '\n' && last != '\r'
		} else if cols, rows, ok := wire.ParseResize(data); ok {
			_ = resize(master, cols, rows)
		}
	}
}

// endInput types Ctrl-D until the terminal closes. One is not enough: each
// reader uses one up, and those typed ahead of a prompt are lost.
func endInput(master *os.File, midLine bool) {
	var err error
	if midLine {
		_, err = master.WriteString("\n")
	}
	for err == nil {
		time.Sleep(endOfFilePause)
		_, err = master.WriteString(endOfFile)
	}
}
