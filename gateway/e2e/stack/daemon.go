package stack

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	pollInterval = 20 * time.Millisecond
	stopTimeout  = time.Minute
)

// Output collects what a process writes, and can be read meanwhile.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Daemon is a process in a group of its own, like a job in a terminal.
type Daemon struct {
	Stdout, Stderr Output

	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited closes
}

// Start runs cmd, which is told to stop if this process dies.
func Start(cmd *exec.Cmd) (*Daemon, error) {
	d := &Daemon{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &d.Stdout, &d.Stderr
	cmd.SysProcAttr = jobAttributes()
	cmd.WaitDelay = stopTimeout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		d.err = cmd.Wait()
		close(d.exited)
	}()
	return d, nil
}

// PID is the process's id.
func (d *Daemon) PID() int { return d.cmd.Process.Pid }

// Await waits until standard output holds text.
func (d *Daemon) Await(ctx context.Context, text string) error {
	for exited := false; !strings.Contains(d.Stdout.String(), text); {
		if exited {
			return d.explain(errors.Join(fmt.Errorf("exited before printing %q", text), d.err))
		}
		select {
		case <-d.exited:
			exited = true
		case <-ctx.Done():
			return d.explain(context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// Wait waits for the process to exit of its own accord, and fails unless it does so cleanly.
func (d *Daemon) Wait(ctx context.Context) error {
	select {
	case <-d.exited:
		return d.explain(d.err)
	case <-ctx.Done():
		return d.explain(context.Cause(ctx))
	}
}

// Stop does what Ctrl-C does, and fails unless the process exits cleanly.
func (d *Daemon) Stop() error {
	select {
	case <-d.exited:
	default:
		_ = syscall.Kill(-d.PID(), syscall.SIGINT) // It may have just exited.
	}
	select {
	case <-d.exited:
		return d.explain(d.err)
	case <-time.After(stopTimeout):
		d.Kill()
		return d.explain(fmt.Errorf("still running %s after Ctrl-C", stopTimeout))
	}
}

// Kill sends SIGKILL to the process alone, and waits for it.
func (d *Daemon) Kill() {
	_ = d.cmd.Process.Kill() // It may have exited.
	<-d.exited
}

func (d *Daemon) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n%s", d.cmd, err, &d.Stderr)
}

// addresses is the line that a daemon prints under --json.
type addresses struct {
	URL  string `json:"url"`
	Link string `json:"link"`
}

// serve starts a daemon of ours and waits for that line. The daemon outlives ctx.
func (b Binaries) serve(ctx context.Context, env []string, args ...string) (*Daemon, addresses, error) {
	var at addresses
	cmd := b.Command(context.WithoutCancel(ctx), append(args, "--json")...)
	cmd.Env = append(cmd.Env, env...)
	d, err := Start(cmd)
	if err != nil {
		return nil, at, err
	}
	if err = d.Await(ctx, "\n"); err == nil {
		err = json.Unmarshal([]byte(d.Stdout.String()), &at)
	}
	if err != nil {
		d.Kill()
		return nil, at, err
	}
	return d, at, nil
}
