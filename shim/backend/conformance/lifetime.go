package conformance

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/guest"
)

const (
	// ownerVariable makes Run own machines until it is killed. It holds the run folder.
	ownerVariable = "RIG_CONFORMANCE_OWNER"
	ownerReady    = "the machines are ready"
)

func (s *suite) testDeath(t *testing.T) {
	b := s.start(t)
	held := footprintOf(t, os.Getpid())
	if b.Stopped() {
		t.Fatal("a running machine is done")
	}
	// The last is the deepest: the hypervisor, or a container's first process.
	check(t, syscall.Kill(held.processes[len(held.processes)-1].PID, syscall.SIGKILL))
	select {
	case <-b.Done():
	case <-time.After(patience):
		t.Fatal("the death went unnoticed")
	}
	if b.Err() == nil {
		t.Error("the death has no cause")
	}
	if _, err := b.Guest.Exec(t.Context(), guest.Command{Argv: []string{"true"}}, nil); err == nil {
		t.Error("a dead machine ran a command")
	}
	if b.Pause(t.Context()) == nil {
		t.Error("a dead machine was paused")
	}
	if left := held.remains(s.runDir); len(left) > 0 {
		t.Errorf("the dead machine left %q", left)
	}
}

func (s *suite) testDestroy(t *testing.T) {
	descriptors, mounts := openDescriptors(t), mountTable(t)
	running, paused := s.start(t), s.start(t)
	for _, b := range []box{running, paused} {
		b.sh("head -c 10M /dev/urandom >file; setsid sleep 600 &>/dev/null &")
	}
	check(t, paused.Pause(t.Context()))
	held := footprintOf(t, os.Getpid())
	if diff := cmp.Diff(mounts, mountTable(t)); diff != "" {
		t.Errorf("the host's mounts changed:\n%s", diff)
	}
	for _, b := range []box{running, paused, running, paused} {
		check(t, b.Destroy())
		if !b.Stopped() {
			t.Error("a destroyed machine is not done")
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

// own is the other process of testOwnerDeath.
func (s *suite) own(t *testing.T) {
	s.start(t).background("exec sleep 600")
	check(t, s.start(t).Pause(t.Context()))
	fmt.Println(ownerReady)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func (s *suite) testOwnerDeath(t *testing.T) {
	ours, runDir := s.start(t), t.TempDir()
	owner := exec.Command("/proc/self/exe", "-test.run=^"+s.test+"$")
	owner.Env = append(os.Environ(), ownerVariable+"="+runDir, "TMPDIR="+t.TempDir())
	// Its input stays open for as long as this process lives.
	_, err := owner.StdinPipe()
	check(t, err)
	output, err := owner.StdoutPipe()
	check(t, err)
	owner.Stderr = owner.Stdout
	check(t, owner.Start())
	kill := func() {
		_ = owner.Process.Kill()
		_ = owner.Wait()
	}
	defer kill()
	for lines := bufio.NewScanner(output); lines.Text() != ownerReady; t.Log(lines.Text()) {
		if !lines.Scan() {
			t.Fatal("the owner ended early")
		}
	}

	held := footprintOf(t, owner.Process.Pid)
	kill()
	eventually(t, "the processes are gone", func() bool { return len(held.running()) == 0 })
	s.load(t)
	if left := held.remains(runDir); len(left) > 0 {
		t.Errorf("a new start left %q", left)
	}
	ours.expect("echo untouched", "untouched")
}
