package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

func peakMB(t *testing.T, daemon *stack.Daemon) int {
	t.Helper()
	status := expect.OK(os.ReadFile(fmt.Sprintf("/proc/%d/status", daemon.PID()))).In(t)
	return expect.OK(strconv.Atoi(string(peakMemory.FindSubmatch(status)[1]))).In(t) >> 10
}

func TestCopyFileBetweenATerminalAndABrowser(t *testing.T) {
	t.Parallel()
	fleet := stacktest.Fleet(t, plain(t), stacktest.ShortDir(t), stacktest.ContainerHost()...)
	shell := open(t, fleet.Admin, schema.OpenRequest{ConversationID: "c"})
	browser := openBrowser(t, shell)
	copyFile := func(key string, from, to machine, path string) (data rig.CopyFileData, err error) {
		_, err = from.api.Act(client.WithIdempotencyKey(t.Context(), key), from.ID,
			client.Action{Verb: "copy_file", Args: rig.CopyFileArgs{Path: path, ToRig: to.ID}}, &data)
		return data, err
	}
	shell.run(t, "head -c 300000 /dev/urandom >.-data.bin; : >empty; head -c 256M /dev/zero >largest; truncate -s $((256*1024*1024+1)) huge")

	for _, step := range []struct {
		key        string
		from, to   machine
		path, want string
	}{
		{"first", shell, browser, ".-data.bin", "/tmp/cc-drops/data.bin"},
		{"first", shell, browser, ".-data.bin", "/tmp/cc-drops/data.bin"},
		{"", shell, browser, ".-data.bin", "/tmp/cc-drops/2-data.bin"},
		{"", shell, browser, "empty", "/tmp/cc-drops/empty"},
		{"", browser, shell, "/tmp/cc-drops/2-data.bin", "/home/rig/drops/2-data.bin"},
	} {
		if got := expect.OK(copyFile(step.key, step.from, step.to, step.path)).In(t).Path; got != step.want {
			t.Errorf("%s landed at %s, want %s", step.path, got, step.want)
		}
	}
	shell.run(t, "cmp .-data.bin drops/2-data.bin")
	var rows []string
	for _, entry := range browser.settledLog(t) {
		rows = append(rows, entry.Action+" "+entry.Outcome)
	}
	if want := []string{"receive_file ok", "receive_file ok", "receive_file ok", "copy_file ok"}; !slices.Equal(rows, want) {
		t.Errorf("the browser's log has %q, want %q", rows, want)
	}

	for path, code := range map[string]rig.Code{
		"/etc/passwd": rig.Forbidden, "/tmp/cc-drops/../../etc/passwd": rig.Forbidden, "~/.bashrc": rig.Forbidden,
		"/proc/self/root/etc/passwd": rig.Forbidden, "/tmp/cc-drops/absent": rig.ActionFailed,
	} {
		_, err := copyFile("", browser, shell, path)
		expect.Code(t, err, code)
	}
	_, err := copyFile("", shell, browser, "huge")
	expect.Code(t, err, rig.TooLarge)
	machine{shell.Rig, fleet.Admin.WithToken(newToken(t, fleet.Admin, "ann", schema.Human))}.take(t, false)
	_, err = copyFile("", browser, shell, "/tmp/cc-drops/empty")
	expect.Code(t, err, rig.ControlHeld)
	shell.handBack(t)
	expect.Eventually(t, "failures have left nothing", func() bool { return shell.run(t, "ls -A drops") == "2-data.bin" })

	gatewayMB, shimMB := peakMB(t, fleet.Gateway), peakMB(t, fleet.Shim)
	if size := expect.OK(copyFile("", shell, browser, "largest")).In(t).Size; size != rig.MaxCopyBytes {
		t.Errorf("copied %d bytes", size)
	}
	if gatewayMB, shimMB = peakMB(t, fleet.Gateway)-gatewayMB, peakMB(t, fleet.Shim)-shimMB; max(gatewayMB, shimMB) >= 128 {
		t.Errorf("a copy grew the gateway by %d MB and the shim by %d MB", gatewayMB, shimMB)
	}
}
