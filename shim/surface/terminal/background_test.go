package terminal_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/rig"
)

func TestBackgroundOutputInSteps(t *testing.T) {
	u := shared(t)
	u.sh("mkfifo step")
	id := u.background(`exec 3<>step; printf 'a\342\230'; read <&3; printf '\225'; read <&3; printf err >&2; read <&3; exit 7`)
	offset := int64(0)
	for _, want := range []rig.ProcessOutputData{
		{Output: text("a", ""), Running: true, NextOffset: 1},
		{Output: text("☕", ""), Running: true, NextOffset: 4},
		{Output: text("", "err"), Running: true, NextOffset: 7},
		{Output: text("", ""), ExitCode: new(7), NextOffset: 7},
	} {
		if offset > 0 {
			u.sh("(sleep 0.3; echo >step) &")
		}
		got := u.output(id, offset, 300)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		offset = got.NextOffset
	}
	if diff := cmp.Diff(text("a☕", "err"), u.output(id, 0, 300).Output); diff != "" {
		t.Error(diff)
	}
	u.refused("process_output", args{"process_id": id, "offset": 8}, rig.Invalid, "past the end")
}

func TestBackgroundKill(t *testing.T) {
	u := shared(t)
	id := u.background("setsid sudo sleep 304 & wait")
	u.await("pgrep -xf 'sleep 304'")
	if quiet := u.output(id, 0, 0.1); !quiet.Running {
		t.Error("not running")
	}
	u.act("process_kill", args{"process_id": id})
	if diff := cmp.Diff(rig.ProcessOutputData{ExitCode: new(137), Output: text("", "")}, u.output(id, 0, 0)); diff != "" {
		t.Error(diff)
	}
	u.sh("! pgrep -f 'slee[p] 304'")
	u.act("process_kill", args{"process_id": id})
	u.refused("process_kill", args{"process_id": "p0"}, rig.ActionFailed, "p0")
}

func TestBackgroundKillReachesWhatAFinishedCommandLeft(t *testing.T) {
	u := shared(t)
	id := u.background("nohup sleep 305 &")
	u.finish(id)
	u.await("pgrep -xf 'sleep 305'")
	u.act("process_kill", args{"process_id": id})
	u.sh("! pgrep -f 'slee[p] 305'")
}

func TestBackgroundKeepsWhatChildrenWriteLater(t *testing.T) {
	u := shared(t)
	u.sh("mkfifo later")
	id := u.background("(read <later; echo late; echo worse >&2) & echo early")
	u.finish(id)
	u.sh("echo >later")
	got := u.output(id, 0, 0)
	for deadline := time.Now().Add(time.Minute); got.NextOffset < 17 && time.Now().Before(deadline); {
		got = u.output(id, 0, 0)
	}
	if diff := cmp.Diff(rig.ProcessOutputData{ExitCode: new(0), Output: text("early\nlate\n", "worse\n"), NextOffset: 17}, got); diff != "" {
		t.Error(diff)
	}
}

func TestBackgroundEndings(t *testing.T) {
	u := shared(t)
	for _, test := range []struct {
		args args
		want rig.ProcessOutputData
	}{
		{args{"command": "sleep 300", "timeout_s": 0.2}, rig.ProcessOutputData{ExitCode: new(137), TimedOut: true, Output: text("", "")}},
		{args{"argv": []string{"nope"}}, rig.ProcessOutputData{ExitCode: new(127), Output: text("", "nope: command not found\n"), NextOffset: 24}},
		{args{"command": "cat", "stdin": "in"}, rig.ProcessOutputData{ExitCode: new(0), Output: text("in", ""), NextOffset: 2}},
	} {
		test.args["background"] = true
		id := u.act("exec", test.args).Data.(rig.ProcessData).ProcessID
		if diff := cmp.Diff(test.want, u.finish(id)); diff != "" {
			t.Error(test.args, diff)
		}
	}
}

func TestBackgroundDropsOldestOutput(t *testing.T) {
	u := shared(t)
	data := u.finish(u.background("yes ☕ | head -c 3000000; printf end"))
	if !data.Truncated || data.NextOffset != 3000003 || data.Stdout == nil {
		t.Fatalf("got truncated %t, next offset %d, text %t", data.Truncated, data.NextOffset, data.Stdout != nil)
	}
	if out := *data.Stdout; len(out) > rig.MaxOutputBytes || len(out) < rig.MaxOutputBytes*9/10 || !strings.HasSuffix(out, "☕\nend") {
		t.Errorf("kept %d bytes", len(out))
	}
}

func TestBackgroundCountIsBounded(t *testing.T) {
	u := alone(t)
	sleep := args{"argv": []string{"sleep", "600"}, "background": true}
	for range 64 {
		u.act("exec", sleep)
	}
	u.refused("exec", sleep, rig.ActionFailed, "process_kill")
	u.act("process_kill", args{"process_id": "p5"})
	u.act("exec", sleep)
	u.refused("process_output", args{"process_id": "p5"}, rig.ActionFailed, "latest 64")
	if !u.output("p1", 0, 0).Running {
		t.Error("a running process was forgotten")
	}
}
