package process

import (
	"bytes"
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/account"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// Emit takes a command's output, from one goroutine for each channel. It must
// not keep the data. While it blocks, so do the command's writes.
type Emit func(channel wire.Channel, data []byte)

// Process is a command that has started.
type Process struct {
	*child
	runner  *Runner
	timeout time.Duration
	stdin   *os.File
	outlets []*outlet
	// late, if set before Wait, takes what children write once the command has ended.
	late Emit
}

// outputs are the channels of a command's outlets, in order.
var outputs = []wire.Channel{wire.Data, wire.Stderr}

// Start runs a command. A program that cannot be run gives a Process that has
// already failed, as it would in a shell. The caller must call Wait.
func (r *Runner) Start(command guest.Command, emit Emit) (*Process, error) {
	if len(command.Stdin) == 0 {
		return r.StartFed(command, nil, emit)
	}
	return r.StartFed(command, bytes.NewReader(command.Stdin), emit)
}

// StartFed is Start with a stream, or nil, in place of the command's Stdin.
func (r *Runner) StartFed(command guest.Command, input io.Reader, emit Emit) (*Process, error) {
	if len(command.Argv) == 0 {
		return nil, rig.FieldError("argv", "must name a program")
	}
	p := &Process{runner: r, timeout: command.Timeout}
	name, dir := command.Argv[0], account.Resolve(command.Cwd)
	path, err := findProgram(name, dir, command.Env)
	if err == nil {
		err = p.start(launch{path: path, argv: command.Argv, dir: dir, env: environ(command.Env), root: command.Root}, input, emit)
	}
	if err == nil {
		return p, nil
	}
	p.closePipes()
	code, message, err := explain(err, name, dir)
	if err != nil {
		return nil, err
	}
	emit(wire.Stderr, []byte(message))
	failed := &child{code: code, exited: make(chan struct{})}
	close(failed.exited)
	return &Process{child: failed, runner: r}, nil
}

func (p *Process) start(l launch, input io.Reader, emit Emit) (err error) {
	l.stdio[0] = p.runner.null.Fd()
	if input != nil {
		ours, theirs, err := newPipe(writeEnd)
		if err != nil {
			return err
		}
		defer syscall.Close(theirs)
		p.stdin, l.stdio[0] = ours, uintptr(theirs)
		go func() {
			_, _ = io.Copy(ours, input) // a command need not read its input
			_ = ours.Close()
		}()
	}
	for i, channel := range outputs {
		ours, theirs, err := newPipe(readEnd)
		if err != nil {
			return err
		}
		defer syscall.Close(theirs)
		l.stdio[1+i] = uintptr(theirs)
		p.outlets = append(p.outlets, newOutlet(ours, func(data []byte) { emit(channel, data) }))
	}
	p.child, err = p.runner.fork(l)
	return err
}

// Wait returns once the first process has exited and all that was written until
// then has been emitted. The timeout, or the end of ctx, kills the command.
func (p *Process) Wait(ctx context.Context) guest.Exit {
	var expired <-chan time.Time
	if p.timeout > 0 {
		timer := time.NewTimer(p.timeout)
		defer timer.Stop()
		expired = timer.C
	}
	timedOut := false
	select {
	case <-p.exited:
	case <-expired:
		timedOut = true
		p.Kill()
	case <-ctx.Done():
		p.Kill()
	}
	<-p.exited
	p.closePipes()
	return guest.Exit{Code: p.code, TimedOut: timedOut}
}

func (p *Process) closePipes() {
	if p.stdin != nil {
		_ = p.stdin.Close()
	}
	for i, o := range p.outlets {
		o.finish()
		o.release(func(data []byte) {
			if p.late != nil {
				p.late(outputs[i], data)
			}
		})
	}
}

// Kill ends the command and whatever it started, and waits until they have gone.
func (p *Process) Kill() { p.runner.kill(p.child) }
