package pack

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	toolErrorLines = 8
	toolCleanup    = 30 * time.Second
)

// Tool is one run of a host program that builds part of a pack.
type Tool struct {
	Argv []string
	Env  []string
	// Line, if set, is given each line of output.
	Line func(line string)
}

// Run waits for the program. Its error ends with the last lines of output.
func (t Tool) Run(ctx context.Context) error {
	if _, err := exec.LookPath(t.Argv[0]); err != nil {
		return fmt.Errorf("%s is not installed; run `make setup`", t.Argv[0])
	}
	cmd := exec.CommandContext(ctx, t.Argv[0], t.Argv[1:]...)
	// mke2fs is in sbin, which an ordinary user's PATH lacks.
	cmd.Env = append(append(os.Environ(), "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin"), t.Env...)
	// The whole group is asked to stop, as mmdebstrap has mounts to undo.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = toolCleanup
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return err
	}
	var last []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		last = append(last[max(0, len(last)-toolErrorLines+1):], lines.Text())
		if t.Line != nil {
			t.Line(lines.Text())
		}
	}
	if err := cmd.Wait(); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("%s: %w: %s", t.Argv[0], err, strings.Join(last, "; "))
	}
	return nil
}
