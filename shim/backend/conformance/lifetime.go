package conformance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/guest"
)

const (
	// ownerVariable makes a process own machines until it is killed. It holds the run folder.
	ownerVariable = "RIG_CONFORMANCE_OWNER"
	ownerReady    = "the machines are ready: "
)

func (s *suite) checkDeath(t *trial) {
	b := s.start(t)
	held := footprintOf(t, os.Getpid(), s.detached)
	if b.Stopped() {
		t.Fatalf("a running machine is done")
	}
	// The last is the deepest: the hypervisor, or a container's first process.
	t.must(syscall.Kill(held.processes[len(held.processes)-1].pid, syscall.SIGKILL))
	select {
	case <-b.Done():
	case <-t.ctx.Done():
		t.must(t.ctx.Err())
	case <-time.After(patience):
		t.Fatalf("the death went unnoticed")
	}
	if b.Err() == nil {
		t.Errorf("the death has no cause")
	}
	if _, err := b.Guest.Exec(t.ctx, guest.Command{Argv: []string{"true"}}, nil); err == nil {
		t.Errorf("a dead machine ran a command")
	}
	if b.Pause(t.ctx) == nil {
		t.Errorf("a dead machine was paused")
	}
	if left := held.remains(s.runDir); len(left) > 0 {
		t.Errorf("the dead machine left %q", left)
	}
}

func (s *suite) checkDestroy(t *trial) {
	descriptors, mounts := openDescriptors(t), mountTable(t)
	running, paused := s.start(t), s.start(t)
	for _, b := range []box{running, paused} {
		b.sh("head -c 10M /dev/urandom >file; setsid sleep 600 &>/dev/null &")
	}
	t.must(paused.Pause(t.ctx))
	held := footprintOf(t, os.Getpid(), s.detached)
	for _, mount := range mountTable(t) {
		// Other programs mount things too. Ours would name a machine's files or a pack's.
		ours := strings.Contains(mount, filepath.Base(s.runDir)) || strings.Contains(mount, s.subject.Packs.Path())
		if ours && !slices.Contains(mounts, mount) {
			t.Errorf("the host has a new mount: %s", mount)
		}
	}
	for _, b := range []box{running, paused, running, paused} {
		t.must(b.Destroy())
		if !b.Stopped() {
			t.Errorf("a destroyed machine is not done")
		}
	}
	if left := held.remains(s.runDir); len(left) > 0 {
		t.Errorf("the machines left %q", left)
	}
	for _, descriptor := range openDescriptors(t) {
		if !slices.Contains(descriptors, descriptor) {
			t.Errorf("descriptor %s is still open", descriptor)
		}
	}
}

// own is the other process of checkOwnerDeath.
func (s *suite) own(t *trial) {
	s.start(t).background("exec sleep 600")
	t.must(s.start(t).Pause(t.ctx))
	detached, err := json.Marshal(s.detached)
	t.must(err)
	fmt.Printf("%s%s\n", ownerReady, detached)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func (s *suite) checkOwnerDeath(t *trial) {
	ours, runDir := s.start(t), t.tempDir(s.subject.Dir)
	self, err := os.Executable()
	t.must(err)
	owner := exec.CommandContext(t.ctx, self, s.subject.OwnerArgs...)
	owner.Env = append(os.Environ(), ownerVariable+"="+runDir, "TMPDIR="+t.tempDir(os.TempDir()))
	// Its input stays open for as long as this process lives.
	_, err = owner.StdinPipe()
	t.must(err)
	output, err := owner.StdoutPipe()
	t.must(err)
	owner.Stderr = owner.Stdout
	t.must(owner.Start())
	kill := func() {
		_ = owner.Process.Kill()
		_ = owner.Wait()
	}
	defer kill()
	var said backend.Console
	var detached []int
	for lines := bufio.NewScanner(output); ; fmt.Fprintln(&said, lines.Text()) {
		if !lines.Scan() {
			t.Fatalf("the owner ended early: %s", said.Summary())
		}
		if list, ok := strings.CutPrefix(lines.Text(), ownerReady); ok {
			t.must(json.Unmarshal([]byte(list), &detached))
			break
		}
	}

	held := footprintOf(t, owner.Process.Pid, detached)
	kill()
	t.eventually("the processes are gone", func() bool { return len(held.running()) == 0 })
	t.must(s.load(t.ctx))
	if left := held.remains(runDir); len(left) > 0 {
		t.Errorf("a new start left %q", left)
	}
	ours.expect("echo untouched", "untouched")
}
