package terminal_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func TestExec(t *testing.T) {
	shared(t).sh(`mkdir -p exec/sub .local/bin; printf '#!/bin/sh\necho mine\n' >.local/bin/mine; chmod +x .local/bin/mine; touch exec/plain`)
	ok := func(stdout string) rig.ExecData { return rig.ExecData{Output: text(stdout, "")} }
	failed := func(code int, stderr string) rig.ExecData {
		return rig.ExecData{ExitCode: code, Output: text("", stderr)}
	}
	for name, test := range map[string]struct {
		args args
		want rig.ExecData
	}{
		"both streams":      {args{"command": "echo a; echo b >&2; exit 3"}, rig.ExecData{ExitCode: 3, Output: text("a\n", "b\n")}},
		"streams by name":   {args{"command": "cat /dev/stdin >/dev/stdout; cat <(echo b) >/dev/stderr", "stdin": "a"}, rig.ExecData{Output: text("a", "b\n")}},
		"argv has no shell": {args{"argv": []string{"echo", "$HOME; *", ""}}, ok("$HOME; * \n")},
		"user":              {args{"command": "echo $(id -un) $UID $USER $HOME $PWD $LANG $(umask)"}, ok("rig 1000 rig /home/rig /home/rig C.UTF-8 0022\n")},
		"sudo":              {args{"command": "sudo id -u"}, ok("0\n")},
		"user namespaces":   {args{"command": "unshare -Ur id -u"}, ok("0\n")},
		"no stray files":    {args{"argv": []string{"ls", "/proc/self/fd"}}, ok("0\n1\n2\n3\n")},
		"default signals":   {args{"command": "yes | head -1; echo ${PIPESTATUS[0]}; trap"}, ok("y\n141\n")},
		"relative cwd":      {args{"command": "pwd", "cwd": "exec/sub"}, ok("/home/rig/exec/sub\n")},
		"tilde cwd":         {args{"command": "pwd", "cwd": "~/exec"}, ok("/home/rig/exec\n")},
		"own program":       {args{"argv": []string{"mine"}}, ok("mine\n")},
		"relative program":  {args{"argv": []string{"./mine"}, "cwd": ".local/bin"}, ok("mine\n")},
		"own PATH":          {args{"argv": []string{"mine"}, "env": args{"PATH": "/bin"}}, failed(127, "mine: command not found\n")},
		"missing file":      {args{"argv": []string{"/no/such"}}, failed(127, "/no/such: no such file or directory\n")},
		"not executable":    {args{"argv": []string{"exec/plain"}}, failed(126, "exec/plain: permission denied\n")},
		"signal":            {args{"command": "kill -TERM $$"}, failed(143, "")},
		"no stdin":          {args{"command": "cat"}, ok("")},
		"large stdin":       {args{"command": "wc -c", "stdin": strings.Repeat("x", 3<<20)}, ok("3145728\n")},
		"unread stdin":      {args{"command": "exec 3<&0; sleep 30 <&3 & echo ok", "stdin": strings.Repeat("x", 1<<20), "timeout_s": 20}, ok("ok\n")},
		"split character":   {args{"command": `printf '\342\230'; sleep 0.2; printf '\225'`}, ok("☕")},
		"bytes":             {args{"command": `printf '\377\0'`}, rig.ExecData{Output: rig.Output{StdoutBase64: []byte{0xff, 0}, Stderr: new("")}}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, shared(t).exec(test.args)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestExecRefusals(t *testing.T) {
	u := shared(t)
	u.refused("exec", args{"command": "true", "cwd": "nowhere"}, rig.Invalid, "/home/rig/nowhere cannot be entered: no such file")
	u.refused("exec", args{"argv": []string{"nothing"}, "cwd": "/root"}, rig.Invalid, "permission denied")
	u.refused("exec", args{"command": "true", "cwd": "/etc/passwd"}, rig.Invalid, "not a directory")
	u.refused("exec", args{"argv": strings.Fields(strings.Repeat(strings.Repeat("x", 100_000)+" ", 30))}, rig.TooLarge, "stdin")
}

func TestWindowsLineEndsAreNamed(t *testing.T) {
	for command, want := range map[string]bool{"true\r\ntrue\r\n": true, "true\ntrue\n": false} {
		if notes := shared(t).act("exec", args{"command": command}).Notes; strings.Contains(fmt.Sprint(notes), "CRLF") != want {
			t.Errorf("%q gave the notes %q", command, notes)
		}
	}
}

func TestEnvironmentLayers(t *testing.T) {
	u := shared(t)
	u.call.Env = rig.Env{"A": "rig", "B": "rig", "LANG": "C"}
	if got := *u.exec(args{"command": "echo $A $B $LANG", "env": args{"B": "call"}}).Stdout; got != "rig call C\n" {
		t.Errorf("got %q", got)
	}
	u.expect("echo $B", "rig\n")
}

func TestChildOutlivesItsCommand(t *testing.T) {
	u := shared(t)
	u.expect(`mkfifo go; (read <go; head -c 300000 /dev/zero && echo late >&2 && touch survived) & echo ok`, "ok\n")
	u.sh("echo >go")
	u.await("[ -e survived ]")
}

func TestOrphansAndCgroupsAreCleanedUp(t *testing.T) {
	u := alone(t)
	for range 4 {
		u.sh("for i in 1 2 3; do setsid sleep 0.5 & done")
	}
	// One is this command's, and one may be kept for the next.
	u.await(`[ "$(ls -d /sys/fs/cgroup/workload/*/ | wc -l)" -le 2 ] && ! pgrep -x sleep`)
}

func TestOutputPastTheCap(t *testing.T) {
	u := shared(t)
	peak := func() int {
		kb, err := strconv.Atoi(strings.TrimSpace(u.sh(`awk '/VmHWM/ {print $2}' /proc/1/status`)))
		if err != nil {
			t.Fatal(err)
		}
		return kb << 10
	}
	const cups = 30_000_000
	before := peak()
	data := u.exec(args{"command": fmt.Sprintf(`printf head; python3 -c 'for _ in range(%d): print("☕"*10000, end="")'; printf tail`, cups/10000), "timeout_s": 300})
	if data.Stdout == nil || !data.Truncated || len(*data.Stdout) > rig.MaxOutputBytes {
		t.Fatalf("got text %t, truncated %t", data.Stdout != nil, data.Truncated)
	}
	parts := regexp.MustCompile(`^(head☕+)\n\[\.\.\. (\d+) bytes left out \.\.\.\]\n(☕+tail)$`).FindStringSubmatch(*data.Stdout)
	if parts == nil {
		t.Fatal("the output is not a head, a marker and a tail")
	}
	if want := strconv.Itoa(3*cups + 8 - len(parts[1]) - len(parts[3])); parts[2] != want {
		t.Errorf("the marker counts %s bytes, want %s", parts[2], want)
	}
	if grown := peak() - before; grown > 24<<20 {
		t.Errorf("the agent grew by %d bytes", grown)
	}
}

func TestTimeoutLeavesNoSurvivor(t *testing.T) {
	u := shared(t)
	data := u.exec(args{"command": "echo so far; setsid sleep 301 & sudo sleep 301 & (trap '' TERM; sleep 301) & wait", "timeout_s": 5})
	if diff := cmp.Diff(rig.ExecData{ExitCode: 137, TimedOut: true, Output: text("so far\n", "")}, data); diff != "" {
		t.Error(diff)
	}
	u.sh("! pgrep -f 'slee[p] 301'")
}

func TestCancelKills(t *testing.T) {
	u := shared(t)
	ctx, cancel := context.WithCancel(t.Context())
	u.call.Output = func(wire.Channel, []byte) error { cancel(); return nil }
	if _, err := u.try(ctx, "exec", args{"command": "setsid sleep 302 & echo started; wait"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	shared(t).await("! pgrep -f 'slee[p] 302'")
}

func TestStreamIsNotCapped(t *testing.T) {
	u := shared(t)
	streamed := map[wire.Channel]int{}
	u.call.Output = func(channel wire.Channel, data []byte) error { streamed[channel] += len(data); return nil }
	data := u.exec(args{"command": "head -c 5000000 /dev/zero; echo oops >&2"})
	if diff := cmp.Diff(map[wire.Channel]int{wire.Data: 5000000, wire.Stderr: 5}, streamed); diff != "" {
		t.Error(diff)
	}
	if !data.Truncated || len(*data.Stdout) > rig.MaxOutputBytes || len(*data.Stdout) < rig.MaxOutputBytes-100 || *data.Stderr != "oops\n" {
		t.Errorf("got truncated %t, %d bytes, stderr %q", data.Truncated, len(*data.Stdout), *data.Stderr)
	}
}

func TestTimeoutFiresUnderBackPressure(t *testing.T) {
	u := shared(t)
	var once sync.Once
	streamed := 0
	u.call.Output = func(_ wire.Channel, data []byte) error {
		once.Do(func() { shared(t).await("! pgrep -f 'ye[s] 303'") })
		streamed += len(data)
		return nil
	}
	if data := u.exec(args{"command": "yes 303", "timeout_s": 4}); !data.TimedOut || streamed == 0 || streamed > 3<<20 {
		t.Errorf("got timed out %t after %d bytes", data.TimedOut, streamed)
	}
}

func TestConcurrentCommandsKeepTheirOwnResults(t *testing.T) {
	u := shared(t)
	var commands sync.WaitGroup
	for i := range 30 {
		commands.Go(func() {
			result, err := u.try(t.Context(), "exec", args{"command": fmt.Sprintf("echo %d; exit %[1]d", i)})
			if diff := cmp.Diff(rig.ExecData{ExitCode: i, Output: text(fmt.Sprintln(i), "")}, result.Data); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
	commands.Wait()
}

func TestFailureNamesWhatTheGateRefused(t *testing.T) {
	u := shared(t)
	if notes := u.act("exec", args{"command": "getent hosts earlier.test; true"}).Notes; notes != nil {
		t.Errorf("a success has notes: %q", notes)
	}
	notes := strings.Join(u.act("exec", args{"command": "curl http://unlisted.test/"}).Notes, "")
	if !strings.Contains(notes, "unlisted.test") || strings.Contains(notes, "earlier.test") {
		t.Errorf("got notes %q", notes)
	}
	if notes := u.act("exec", args{"command": "false"}).Notes; notes != nil {
		t.Errorf("an unrelated failure has notes: %q", notes)
	}
	id := u.background("curl http://later.test/")
	u.finish(id)
	if notes := u.act("process_output", args{"process_id": id}).Notes; !strings.Contains(strings.Join(notes, ""), "later.test") {
		t.Errorf("got notes %q", notes)
	}
}
