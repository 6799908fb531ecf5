package desktop_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"image"
	"maps"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/desktop"
)

// patience allows for emulation on a busy host.
const patience = 4 * time.Minute

func start(t *testing.T, newBackend func() (backend.Backend, error), s desktop.Surface) *machine.Machine {
	return machinetest.Start(t, func() (*machine.Template, error) {
		return machinetest.Template(newBackend, s, rig.Model{Kind: rig.Desktop}.Defaults().Size)
	})
}

type testCase struct {
	name string
	run  func(user)
}

// inputCases run on both backends: a VM's input comes from its hypervisor, and a container's from XTEST.
var inputCases = []testCase{
	{"pointer", testPointer},
	{"keys", testKeys},
	{"release", testRelease},
	{"editor", testEditor},
	{"typing stops", testTypingStops},
	{"stills", testStills},
	{"scaled still", testScaledStill},
	{"drag", testDragText},
	{"paste", testKeysFollowAPaste},
	{"forget", testForget},
	{"recovery", testRecovery},
}

// runCases has the cases share one machine, in order.
func runCases(t *testing.T, newBackend func() (backend.Backend, error), first ...testCase) {
	m := start(t, newBackend, desktop.Surface{})
	assert.NilError(t, m.Driver.Warm(t.Context()))
	for _, c := range append(first, inputCases...) {
		t.Run(c.name, func(t *testing.T) { c.run(user{t, m}) })
	}
}

func TestQEMU(t *testing.T) {
	t.Parallel()
	machinetest.AwaitTurn(t)
	runCases(t, machinetest.QEMU, testCase{"hypervisor", testHypervisor}, testCase{"fork", testFork})
}

func TestRunc(t *testing.T) {
	t.Parallel()
	runCases(t, machinetest.Runc, []testCase{
		{"refusals", testRefusals}, {"clipboard", testClipboard}, {"large selections", testLargeSelections},
		{"live view", testLiveView}, {"drag out", testDragOut},
	}...)
}

type args = map[string]any

// user drives a machine with actions as a caller would write them.
type user struct {
	*testing.T
	machine *machine.Machine
}

func (u user) try(ctx context.Context, verb string, a args) (rig.Result, error) {
	fields := args{"action": verb}
	maps.Copy(fields, a)
	body, _ := json.Marshal(fields)
	actions, _, err := rig.ParseActions(rig.Desktop, body)
	if err != nil {
		return rig.Result{}, err
	}
	return u.machine.Driver.Act(ctx, surface.Call{Action: actions[0]})
}

func (u user) do(verb string, a args) rig.Result {
	u.Helper()
	result, err := u.try(context.Background(), verb, a)
	if err != nil {
		u.Fatalf("%s: %v", verb, err)
	}
	return result
}

func (u user) key(chord string) { u.do("key", args{"text": chord}) }

func (u user) shell(line string, stdin ...byte) string {
	u.Helper()
	result, err := u.machine.Guest.Exec(context.Background(), guest.Command{Argv: guest.Bash(line), Env: desktop.Env, Stdin: stdin, Timeout: patience}, nil)
	if err != nil || result.Code != 0 {
		u.Fatalf("%s: code %d, %v: %s", line, result.Code, err, result.Stderr)
	}
	return string(result.Stdout)
}

// eventually waits for a condition that is slow to check.
func (u user) eventually(what string, met func() bool) {
	u.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("gave up waiting for %s", what)
		}
	}
}

// open starts a program for the length of the test, and waits until its window
// has the focus.
func (u user) open(title, line string) (process string) {
	u.Helper()
	process, err := u.machine.Guest.Start(u.Context(), guest.Command{Argv: guest.Bash(line), Env: desktop.Env})
	assert.NilError(u.T, err)
	var window string
	u.Cleanup(func() {
		_ = u.machine.Guest.Kill(context.Background(), process)
		// The next program's window may get the same id.
		u.eventually(title+" to close", func() bool { return u.shell(activeWindow) != window })
	})
	u.eventually(title+" to open", func() bool { return strings.Contains(u.title(), title) })
	window = u.shell(activeWindow)
	return process
}

const activeWindow = "xprop -root _NET_ACTIVE_WINDOW | grep -o '0x[0-9a-f]*' | head -1"

func (u user) title() string {
	return u.shell(`xprop -id "$(` + activeWindow + `)" WM_NAME _NET_WM_NAME 2>/dev/null || true`)
}

// editor opens a new file.
func (u user) editor(name string) {
	u.open(name, "rm -f "+name+"; touch "+name+"; exec mousepad --disable-server "+name)
}

func (u user) readFile(path string) string {
	var content strings.Builder
	_, err := u.machine.Guest.ReadFile(u.Context(), guest.ReadRequest{Path: path}, &content)
	assert.NilError(u.T, err)
	return content.String()
}

func (u user) decode(still *rig.Image) image.Image {
	u.Helper()
	picture, _, err := image.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(still.Base64)))
	assert.NilError(u.T, err)
	return picture
}

func (u user) resize(width, height int) {
	u.do("set_display", args{"width": width, "height": height})
	u.Cleanup(func() { u.do("set_display", args{"width": 1280, "height": 800}) })
}
