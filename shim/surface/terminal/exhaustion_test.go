package terminal_test

import (
	"strings"
	"testing"

	"github.com/rigs/rigs/shim/rig"
)

func TestMemoryHogDiesAlone(t *testing.T) {
	u := alone(t)
	bystander := u.background("sleep 600")
	// Small steps are the hard case: the kernel evicts the hog's code rather than kill it.
	for _, step := range []string{"2**23", "2**14", "2**12"} {
		hog := u.exec(args{"argv": []string{"sudo", "python3", "-c", "a = []\nwhile True: a.append(b'x' * " + step + ")"}})
		if hog.ExitCode != 137 || hog.TimedOut {
			t.Errorf("steps of %s: got exit code %d, timed out %t", step, hog.ExitCode, hog.TimedOut)
		}
	}
	u.sh("head -c 200M /dev/zero >cached; cat cached cached >/dev/null")
	u.expect("echo alive", "alive\n")
	shared(t).expect("echo neighbour", "neighbour\n")
	if !u.output(bystander, 0, 0).Running {
		t.Error("the bystander was killed")
	}
}

func TestForkBombLeavesRoomForTheNextCommand(t *testing.T) {
	u := alone(t)
	u.act("write_file", args{"path": "bomb.c", "text": `#include <unistd.h>
int main(void) { for (;;) if (fork() < 0) { write(1, "x", 1); for (;;) fork(); } }`})
	u.sh("cc -static -o bomb bomb.c")
	id := u.background("./bomb")
	if full := u.output(id, 0, 300); full.NextOffset == 0 {
		t.Fatal("no fork failed")
	}
	u.expect("echo alive | cat", "alive\n")
	u.act("process_kill", args{"process_id": id})
	u.await("! pgrep -x bomb")
}

func TestFullDiskLosesNothing(t *testing.T) {
	u := alone(t)
	u.sh("echo old >kept; echo old >linked; ln linked link")
	u.sh(`sudo fallocate -l 1T /fill; ! sudo dd if=/dev/zero of=/rest bs=64k`)
	for _, path := range []string{"kept", "linked"} {
		u.refused("write_file", args{"path": path, "text": strings.Repeat("new", 1<<20)}, rig.ActionFailed, "no space left")
	}
	u.expect("cat kept link; find . -name '.rig-*'", "old\nold\n")
	u.sh("sudo rm /fill")
	u.act("write_file", args{"path": "kept", "text": "new"})
}

func TestSignalsToInitAreHarmless(t *testing.T) {
	u := alone(t)
	u.sh("sudo bash -c 'for signal in $(seq 31); do kill -$signal 1; done'")
	u.exec(args{"command": "sudo kill -9 -1"})
	u.expect("echo alive", "alive\n")
}

func TestShellForkBombCanBeEndedFromTheNextCommand(t *testing.T) {
	u := alone(t)
	u.sh("bomb() { bomb | bomb & }; bomb")
	u.await(`grep -qv ' 0$' /sys/fs/cgroup/workload/*/pids.events`)
	u.expect("echo alive | cat", "alive\n")
	u.sh("kill -9 -1")
	u.await("! pgrep -f 'bom[b]'")
	u.expect("grep -w oom_kill /sys/fs/cgroup/workload/memory.events", "oom_kill 0\n")
}
