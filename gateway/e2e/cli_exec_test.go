package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func TestExecPassesOnOutputAndExitCodes(t *testing.T) {
	t.Parallel()
	id := open(t, shared.Admin, schema.OpenRequest{Backend: "runc", ConversationID: "cli"}).ID
	line := rigCLI(t, "exec", "--", `printf '\377\0'; echo oops >&2; echo kept >note; exit 7`).exits(t, 7)
	if line.stdout != "\xff\x00" || line.stderr != "oops\n" {
		t.Errorf("stdout %q, stderr %q", line.stdout, line.stderr)
	}
	expect.Text(t, rigCLI(t, "exec", id, "--", "cat", "note").exits(t, 0).stdout, "kept")
	expect.Text(t, rigCLI(t, "exec", id, "--", "printf", "[%s]", "$HOME; a,b", "--json", "--", "").exits(t, 0).stdout, "[$HOME; a,b][--json][--][]")
	expect.Text(t, rigCLI(t, "exec", id, "--cwd", "/etc", "--env", "A=b", "--", "echo $A$PWD").exits(t, 0).stdout, "b/etc")
	expect.Text(t, fmt.Sprint(printed[rig.Result](t, "exec", id, "--", "echo hi").Data), "stdout:hi")
	expect.Text(t, rigCLI(t, "exec", id, "--timeout", "1", "--", "sleep 600").exits(t, 124).stderr, "--timeout")
	if got := len(rigCLI(t, "exec", id, "--", "head -c 5M /dev/zero").exits(t, 0).stdout); got != 5<<20 {
		t.Errorf("got %d bytes of 5 MiB", got)
	}
}

func TestExecInput(t *testing.T) {
	t.Parallel()
	id := openContainer(t, shared.Admin).ID
	if got := rigCLI(t, "exec", id, "--", "cat").fed("a\xff\x00\r\n").exits(t, 0).stdout; got != "a\xff\x00\r\n" {
		t.Errorf("cat gave %q", got)
	}
	expect.Text(t, newCommand(t, "bash", "-c", "{ sleep 1; echo slow; } | rig exec "+id+" -- cat").exits(t, 0).stdout, "slow")
	expect.Text(t, rigCLI(t, "exec", id, "--", "cat").fed(strings.Repeat("x", rig.MaxFileBytes+1)).exits(t, 125).stderr, "16 MiB")

	idle, writer, err := os.Pipe()
	assert.NilError(t, err)
	defer idle.Close()
	defer writer.Close()
	for _, inheriting := range []*command{rigCLI(t, "exec", id, "--", "cat"), newCommand(t, "bash", "-c", "rig exec "+id+" -- cat; exit $?")} {
		inheriting.Stdin = idle
		inheriting.exits(t, 0)
	}

	late := rigCLI(t, "exec", id, "--", "echo started; until [ -e go-on ]; do sleep 0.1; done")
	late.Stdin = idle
	running := expect.OK(stack.Start(late.Cmd)).In(t)
	assert.NilError(t, running.Await(t.Context(), "started"))
	expect.OK(writer.WriteString("too late")).In(t)
	rigCLI(t, "exec", id, "--", "touch go-on").exits(t, 0)
	expect.Text(t, fmt.Sprint(running.Await(t.Context(), "more")), "exit status 125", "--stdin")
}

func TestCtrlCEndsTheCommand(t *testing.T) {
	t.Parallel()
	m := openContainer(t, shared.Admin)
	running := expect.OK(stack.Start(rigCLI(t, "exec", m.ID, "--timeout", "10m", "--", "echo started; sleep 600").Cmd)).In(t)
	assert.NilError(t, running.Await(t.Context(), "started"))
	expect.Text(t, fmt.Sprint(running.Stop()), "exit status 130")
	expect.Eventually(t, "the command is gone", func() bool { code, _ := m.try(t, "pgrep -f 'sleep 60[0]'"); return code == 1 })
}

// sizeWatcher is one process: a shell's loop can miss a Ctrl-C between commands.
const sizeWatcher = `python3 -c 'import os, time; [print(*os.get_terminal_size(), sep="x") or time.sleep(0.2) for _ in range(9999)]'`

func TestShellFollowsItsWindow(t *testing.T) {
	t.Parallel()
	cmd := rigCLI(t, "shell", openContainer(t, shared.Admin).ID)
	window := expect.OK(pty.StartWithSize(cmd.Cmd, &pty.Winsize{Cols: 90, Rows: 20})).In(t)
	defer window.Close()
	var screen stack.Output
	go func() { _, _ = io.Copy(&screen, window) }()

	awaitText(t, &screen, "$ ")
	fmt.Fprint(window, sizeWatcher+"\r")
	awaitText(t, &screen, "90x20")
	assert.NilError(t, pty.Setsize(window, &pty.Winsize{Cols: 120, Rows: 40}))
	awaitText(t, &screen, "120x40")
	// In raw mode Ctrl-C reaches the guest's loop, and not rig.
	prompts := strings.Count(screen.String(), "$ ")
	fmt.Fprint(window, "\x03")
	expect.Eventually(t, "the prompt returns", func() bool { return strings.Count(screen.String(), "$ ") > prompts })
	fmt.Fprint(window, "exit 5\r")
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 5 {
		t.Errorf("rig shell gave %v, want exit code 5\n%s", err, &screen)
	}
}
