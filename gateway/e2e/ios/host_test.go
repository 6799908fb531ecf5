package ios

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const bridgePath = "/v1/images/ios-bridge"

// doctor runs beside the Mac's shim, with only one folder of programs.
func (w *world) doctor(t *testing.T, path string, flags ...string) string {
	cmd := w.binaries.Command(t.Context(), append([]string{"doctor", "--json", "--ios-bridge-sha256", w.checksum, "--data-dir", filepath.Join(w.dir, "mac")}, flags...)...)
	cmd.Env = append(cmd.Env, "PATH="+path)
	output, _ := cmd.CombinedOutput()
	return string(output)
}

func (w *world) withoutXcode(t *testing.T) {
	_, err := w.tryOpen(t, rig.SurfaceIOS)
	expect.Same(t, rig.HasCode(err, rig.Unsupported), true)
	expect.Text(t, fmt.Sprint(err), "install Xcode")
	expect.Text(t, w.doctor(t, t.TempDir()), "there is no xcrun", "a Mac with Xcode")
	expect.Text(t, w.send(w.AdminToken, "GET", bridgePath, ""), `200 {"hosts":[]}`)
	expect.Text(t, w.send(w.AdminToken, "PUT", bridgePath, ""), "422", "install Xcode")
	expect.Text(t, w.send(w.AdminToken, "POST", "/v1/tools/ios_use?conversation_id=none", `{"action":"home"}`), "install Xcode")
	expect.Text(t, w.send(w.AdminToken, "POST", "/v1/tools/mobile_use?conversation_id=none", `{"action":"ui_dump"}`), "install the Android SDK")

	expect.Text(t, w.doctor(t, w.mac.bin), "has no WebDriverAgent", "--allow-backend ios-simulator")
	expect.Text(t, w.doctor(t, w.mac.bin, "--ios-device", "Newton"), "no installed iOS runs on")
	old := newMac(t)
	old.with(func() { old.runtimes = []string{runtimeJSON("iOS", "16.4", true)} })
	expect.Text(t, w.doctor(t, old.bin), "iOS 17 or later", "xcodebuild -downloadPlatform iOS")
}

func (w *world) bridge(t *testing.T) {
	stranger := must(w.Operator.CreateWorkspace(t.Context(), "stranger")).AdminToken
	expect.Text(t, w.send(stranger, "POST", "/v1/rigs", `{"surface":"ios"}`), "403", "the operator must first grant it")
	expect.Text(t, w.send(stranger, "PUT", bridgePath, ""), "403")
	expect.Text(t, w.send(stranger, "GET", bridgePath, ""), `200 {"hosts":[]}`)

	// The mirror's file is not the release's, and only the operator can vouch for it.
	expect.Text(t, w.send(w.AdminToken, "PUT", bridgePath, `{"sha256":"`+w.checksum+`"}`), "does not match")
	expect.Text(t, w.send(w.AdminToken, "GET", bridgePath, ""), `"host":"mac"`, `"installed":false`)
	_, err := w.tryOpen(t, rig.SurfaceIOS)
	expect.Text(t, fmt.Sprint(err), "install the iOS bridge")
	w.macShim.Kill()
	w.macShim = must(w.StartShim(t.Context(), "mac", w.macFlags("--ios-bridge-sha256", "sha256:"+strings.ToUpper(w.checksum))...))
}

// console installs the bridge on the settings screen, and taps a live view.
func (w *world) console(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "client.json"), fmt.Sprintf(`{"url":%q,"admin_token":%q,"agent_token":%[2]q}`, w.URL(), w.AdminToken))
	node := exec.CommandContext(t.Context(), "node", "../../web/test/ios.js")
	node.Env = append(stack.Environ(), "RIG_DATA_DIR="+dir, "BRIDGE_SHA256="+w.checksum)
	node.Stdout, node.Stderr = t.Output(), t.Output()
	if err := node.Run(); err != nil {
		t.Error(err)
	}
	expect.Text(t, w.send(w.AdminToken, "PUT", bridgePath, ""), "200", w.checksum, `"installed":true`)
}

func (w *world) life(t *testing.T) {
	t.Run("close", func(t *testing.T) {
		phone := w.open(t, rig.SurfaceIOS)
		expect.Same(t, fmt.Sprintln(phone.Backend, phone.Isolation, phone.EgressEnforced, *phone.Display, phone.MemoryMB), "ios-simulator none false {393 852} 4096\n")
		device := w.mac.named(phone.ID)
		w.mac.with(func() {
			expect.Same(t, device.agent.video == nil, true)
			expect.Same(t, device.apps[runnerID]["Runner"][:1], "x")
		})
		must(w.agent.Close(t.Context(), phone.ID))
		phone.await(rig.Closed)
		expect.Same(t, w.mac.named(phone.ID) == nil, true)
	})
	t.Run("pages cannot reach the agent", func(t *testing.T) {
		// Node's fetch keeps to the same standard as a browser's.
		const fetch = `fetch("http://" + process.argv[1] + "/status").catch((error) => console.log(error.cause.message))`
		for range 2 {
			device := w.mac.named(w.open(t, rig.SurfaceIOS).ID)
			var address string
			w.mac.with(func() { address = device.agent.address })
			expect.Text(t, string(must(exec.CommandContext(t.Context(), "node", "-e", fetch, address).Output())), "bad port")
		}
	})
	t.Run("video that opens anyway", func(t *testing.T) {
		w.mac.with(func() { w.mac.videoOn = "::1" })
		defer w.mac.with(func() { w.mac.videoOn = "" })
		_, err := w.tryOpen(t, rig.SurfaceIOS)
		expect.Text(t, fmt.Sprint(err), "opened its video port")
		w.mac.with(func() { expect.Same(t, len(w.mac.devices), 0) })
	})
	t.Run("crash", func(t *testing.T) {
		phone := w.open(t, rig.SurfaceIOS)
		device := w.mac.named(phone.ID)
		w.mac.with(func() { device.agent.stop() })
		expect.Text(t, phone.await(rig.Failed).Detail, "WebDriverAgent has stopped")
		expect.Same(t, w.mac.named(phone.ID) == nil, true)
	})
	t.Run("park", func(t *testing.T) {
		expect.Text(t, w.send(w.AdminToken, "PATCH", "/v1/settings", `{"idle_s":{"ios":4}}`), "200")
		defer w.send(w.AdminToken, "PUT", "/v1/settings", `{}`)
		phone := w.open(t, rig.SurfaceIOS)
		phone.await(rig.Parked)
		phone.act(`{"action":"home"}`)
		expect.Same(t, w.mac.events(phone.ID), []string{"home"})
	})
}

// sweep kills the Mac's shim, and starts it again with the operator's consent.
func (w *world) sweep(t *testing.T) {
	phone := w.open(t, rig.SurfaceIOS)
	own := filepath.Join(w.dir, "mac", "rigs")
	w.mac.with(func() {
		w.mac.create(t.TempDir(), "another shim's", "Booted")
		w.mac.create(filepath.Join(own, "ios", "devices"), "half made", "Shutdown")
	})
	w.doctor(t, w.mac.bin, "--allow-backend", "ios-simulator")
	build := w.binaries.Command(t.Context(), "image", "build", "terminal", "--allow-backend", "ios-simulator", "--data-dir", filepath.Dir(own))
	output, _ := build.CombinedOutput() // It may have no backend to build on.
	t.Logf("rig image build: %s", output)
	phone.act(`{"action":"home"}`)

	w.macShim.Kill()
	write(t, filepath.Join(own, "installing", "1", "app.apk"), "half")
	expect.Same(t, w.mac.named(phone.ID) != nil, true)
	w.macShim = must(w.StartShim(t.Context(), "mac", w.macFlags("--ios-host-access", "--ios-bridge-sha256", w.checksum)...))
	w.mac.with(func() {
		if len(w.mac.devices) != 1 || w.mac.devices[0].name != "another shim's" || w.mac.devices[0].state != "Booted" {
			t.Errorf("left %+v, want only the other shim's device, still booted", w.mac.devices)
		}
	})
	expect.Same(t, len(must(os.ReadDir(filepath.Join(own, "installing")))), 0)
	phone.await(rig.Failed)
}

func (w *world) link(t *testing.T, id string, lane schema.Lane) string {
	return "?" + must(w.Admin.Link(t.Context(), id, schema.LinkRequest{Lane: lane})).Query
}
