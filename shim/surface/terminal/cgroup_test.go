package terminal_test

import "testing"

func TestCommandsStartAfreshInAReusedCgroup(t *testing.T) {
	u := alone(t)
	const (
		where = "cat /proc/self/cgroup"
		own   = "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)"
	)
	first := u.sh(where)
	u.expect(where, first)
	u.expect("cat /proc/self/timerslack_ns", "50000\n")

	// To kill a process that has ended must spare the one that has its cgroup now.
	ended := u.background("true")
	u.finish(ended)
	heir := u.background("until [ -e go ]; do sleep 0.05; done; " + where)
	u.act("process_kill", args{"process_id": ended})
	u.sh("touch go")
	if data := u.finish(heir); *data.ExitCode != 0 || *data.Stdout != first {
		t.Errorf("got exit code %d in the cgroup %q, want 0 in %q", *data.ExitCode, *data.Stdout, first)
	}

	for _, spoil := range []string{"nohup sleep 1000 &>/dev/null &", "sudo mkdir " + own + "/inner", "sleep 1000"} {
		data := u.exec(args{"command": where + "; " + spoil, "timeout_s": 3})
		if next := u.sh(where); next == *data.Stdout {
			t.Errorf("after %q, the next command is in the same cgroup, %q", spoil, next)
		}
	}
}
