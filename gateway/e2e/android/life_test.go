package android

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/backend/android/androidtest"
	"github.com/rigs/rigs/shim/rig"
)

// processes lists those in the phone's PID namespace, as the host sees them.
func (p phone) processes(t *testing.T) func() []int {
	t.Helper()
	namespace := strings.TrimSpace(p.sh(t, "readlink /proc/self/ns/pid"))
	list := func() (pids []int) {
		all, err := procfs.AllProcs()
		assert.NilError(t, err)
		for _, process := range all {
			link, _ := os.Readlink("/proc/" + strconv.Itoa(process.PID) + "/ns/pid")
			if stat, err := process.Stat(); err == nil && link == namespace && stat.State != "Z" {
				pids = append(pids, process.PID)
			}
		}
		return pids
	}
	// While it is held, its number goes to no other test's container.
	held := expect.OK(os.Open("/proc/" + strconv.Itoa(slices.Min(list())) + "/ns/pid")).In(t)
	t.Cleanup(func() { assert.NilError(t, held.Close()) })
	return list
}

func devices(dataDir string) []string {
	dirs, _ := filepath.Glob(filepath.Join(dataDir, "rigs", "android", "*"))
	return dirs
}

func TestEachPhoneHasItsOwnNetwork(t *testing.T) {
	first, second := open(t, shared.Agent), open(t, shared.Agent)
	first.do(t, "type", args{"text": "mine"})
	expect.Same(t, second.take(t, "typed"), "")

	fixture, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	defer fixture.Close()
	_, port, _ := net.SplitHostPort(fixture.Addr().String())
	connects := func(host, port string) bool {
		return first.shell(t, args{"argv": []string{"nc", "-z", host, port}}).ExitCode == 0
	}
	expect.Same(t, []bool{connects("127.0.0.1", "5554"), connects("127.0.0.1", port), connects("198.19.255.2", port)}, []bool{true, false, false})

	// Only its console and its adbd listen, so the adb server is on no port.
	var listening []string
	for line := range strings.Lines(first.sh(t, "cat /proc/net/tcp*")) {
		if fields := strings.Fields(line); fields[3] == "0A" {
			listening = append(listening, fields[1][len(fields[1])-4:])
		}
	}
	expect.Same(t, slices.Compact(slices.Sorted(slices.Values(listening))), []string{"15B2", "15B3"})

	// The routes are read, and none is tried.
	routes := strings.Join(strings.Fields(first.sh(t, "cut -f1,2,8 /proc/net/route")), " ")
	for name, route := range map[string]string{
		"the way out": "tap0 00000000 00000000", "link-local is closed": "* 0000FEA9 0000FFFF", "10/8 is closed": "* 0000000A 000000FF",
		"192.0.2/24 is closed": "* 000200C0 00FFFFFF", "the operator's range is open": "tap0 080200C0 F8FFFFFF",
	} {
		if !strings.Contains(routes, route) {
			t.Errorf("%s: want %q in %s", name, route, routes)
		}
	}

	keeper := "/proc/" + strconv.Itoa(slices.Min(first.processes(t)())) + "/root"
	seen, err := os.ReadDir(keeper + shared.DataDir)
	assert.NilError(t, err)
	expect.Same(t, len(seen), 0)
}

func TestBootParkAndClose(t *testing.T) {
	workspace, err := shared.Admin.WithToken(shared.Credentials.OperatorToken).CreateWorkspace(t.Context(), t.Name())
	assert.NilError(t, err)
	api := shared.Admin.WithToken(workspace.AdminToken)
	_, err = api.ChangeSettings(t.Context(), schema.SettingsChange{IdleS: map[rig.Kind]int{rig.Mobile: 6}})
	assert.NilError(t, err)
	opened, err := api.Open(t.Context(), schema.OpenRequest{Surface: rig.SurfaceMobile}, 0)
	assert.NilError(t, err)
	p, steps := phone{opened, api}, []string{}
	// A step is too brief to pause between looks.
	for now := opened; now.Phase == rig.Provisioning; steps = append(steps, now.Detail) {
		now = expect.OK(api.Rig(t.Context(), p.ID)).In(t)
	}
	if !slices.ContainsFunc(steps, func(step string) bool { return strings.HasPrefix(step, "waiting for A") }) {
		t.Errorf("the detail went through %q", slices.Compact(steps))
	}
	expect.Same(t, p.take(t, "events"), "power stayon true\nkeyevent KEYCODE_WAKEUP\ndismiss-keyguard\n")
	config, err := os.ReadFile(filepath.Join(devices(shared.DataDir)[0], "rig.avd", "config.ini"))
	if assert.NilError(t, err); !strings.Contains(string(config), androidtest.Image) {
		t.Errorf("want the image %s in:\n%s", androidtest.Image, config)
	}
	processes := p.processes(t)

	p.await(t, rig.Parked)
	if !slices.ContainsFunc(processes(), func(pid int) bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return strings.Contains(string(stat), "(adbd) T")
	}) {
		t.Error("the parked phone is running")
	}
	expect.Same(t, p.take(t, "events"), "set-time\n")

	_, err = api.Close(t.Context(), p.ID)
	assert.NilError(t, err)
	expect.Same(t, len(processes())+len(devices(shared.DataDir)), 0)
}

func TestFailuresSayWhy(t *testing.T) {
	_, err := shared.Agent.OpenReady(t.Context(), schema.OpenRequest{Surface: rig.SurfaceMobile, MemoryMB: 1234}, func(string) {})
	expect.Code(t, err, rig.RigClosed, "cannot set up guest memory")

	p := open(t, shared.Agent)
	// The adb server may hang up before the shim sees the emulator end.
	_, err = p.try(t, "shell", args{"argv": []string{"sh", "-c", "kill -9 $PPID; sleep 60"}}, nil)
	if !rig.HasCode(err, rig.ActionFailed) && !rig.HasCode(err, rig.RigClosed) {
		t.Errorf("the action that killed its device gave %v", err)
	}
	if failed := p.await(t, rig.Failed); !strings.Contains(failed.Detail, "adbd ended") {
		t.Errorf("the detail is %q", failed.Detail)
	}
	p.refuses(t, "screenshot", args{}, rig.RigClosed, "adbd ended")
	expect.Same(t, len(devices(shared.DataDir)), 0)
}

func TestTakeoverWaitsForTheFingerToLift(t *testing.T) {
	p := open(t, shared.Agent)
	p.take(t, "events")
	swiped := make(chan struct{})
	go func() {
		defer close(swiped)
		_, _ = p.try(t, "swipe", args{"from": []int{1, 1}, "to": []int{9, 9}, "duration_ms": 1500}, nil)
	}()
	expect.Eventually(t, "the finger is down", func() bool { return p.sh(t, "cat /data/events; :") != "" })
	_, err := shared.Admin.TakeControl(t.Context(), p.ID, schema.TakeRequest{})
	assert.NilError(t, err)
	expect.Same(t, phone{p.Rig, shared.Admin}.take(t, "events"), "swipe 1 1 9 9 1500\nlift\n")
	<-swiped
	p.refuses(t, "tap", args{"coordinate": []int{1, 1}}, rig.ControlHeld, "")
	p.do(t, "ui_dump", nil)
}

func TestACrashLeavesNothing(t *testing.T) {
	dataDir := t.TempDir()
	up, err := binaries.Up(t.Context(), dataDir, hostFlags...)
	assert.NilError(t, err)
	defer up.Kill()
	processes := open(t, up.Agent).processes(t)
	expect.Same(t, len(processes()) >= 4, true)
	up.Kill()
	expect.Eventually(t, "the emulator is gone", func() bool { return len(processes()) == 0 })
	expect.Same(t, len(devices(dataDir)), 1)

	up, err = binaries.Up(t.Context(), dataDir, hostFlags...)
	assert.NilError(t, err)
	expect.Same(t, len(devices(dataDir)), 0)
	assert.NilError(t, up.Stop())
}

func TestWithoutTheSDK(t *testing.T) {
	sdk := t.TempDir()
	for _, part := range []string{"emulator", "platform-tools", "system-images"} {
		assert.NilError(t, os.Symlink(filepath.Join(os.Getenv("ANDROID_HOME"), part), filepath.Join(sdk, part)))
	}
	t.Setenv("ANDROID_HOME", sdk)
	if _, err := binaries.Up(t.Context(), t.TempDir(), hostFlags...); err == nil || !strings.Contains(err.Error(), "no platforms folder") {
		t.Errorf("got %v, want the platform asked for", err)
	}
	t.Setenv("ANDROID_HOME", t.TempDir())
	if _, err := binaries.Up(t.Context(), t.TempDir(), hostFlags...); err == nil || !strings.Contains(err.Error(), "sdkmanager emulator") {
		t.Errorf("got %v, want what to install", err)
	}
	up, err := binaries.Up(t.Context(), t.TempDir(), "--allow-backend", "runc", "--pool-size", "0")
	assert.NilError(t, err)
	_, err = up.Agent.Open(t.Context(), schema.OpenRequest{Surface: rig.SurfaceMobile}, 0)
	expect.Code(t, err, rig.Unsupported, "install the Android SDK")
	assert.NilError(t, up.Stop())
}
