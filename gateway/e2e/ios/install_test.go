package ios

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func install(path string) string { return fmt.Sprintf(`{"action":"install_app","path":%q}`, path) }

func (o opened) run(command string) {
	o.t.Helper()
	if data := must(o.w.agent.Exec(o.t.Context(), o.ID, rig.ExecArgs{Command: command})); data.ExitCode != 0 {
		o.t.Fatalf("%s: %s", command, *data.Stderr)
	}
}

func (o opened) installed(id string) (files map[string]string) {
	device := o.w.mac.named(o.ID)
	o.w.mac.with(func() { files = device.apps[id] })
	return files
}

func (w *world) withoutConsent(t *testing.T) {
	phone := w.open(t, rig.SurfaceIOS)
	rigs := filepath.Join(w.dir, "mac", "rigs")
	folder := filepath.Join(rigs, "apps", w.workspace)
	phone.refuses(install("Shop.app"), rig.ActionFailed, folder)
	write(t, filepath.Join(folder, "Shop.app", "Info.plist"), "test.shop")
	write(t, filepath.Join(rigs, "apps", "other", "Bank.app", "Info.plist"), "test.bank")
	assert.NilError(t, os.Symlink("../other/Bank.app", filepath.Join(folder, "Bank.app")))
	for _, path := range []string{"Bank.app", "../other/Bank.app", filepath.Join(rigs, "apps", "other", "Bank.app"), filepath.Join(rigs, "tls")} {
		phone.refuses(install(path), rig.Forbidden)
	}
	expect.Text(t, fmt.Sprint(phone.act(install(filepath.Join(folder, "Shop.app")+"/")).Notes), folder)
	expect.Same(t, phone.installed("test.shop"), map[string]string{"Info.plist": "- test.shop 9"})

	phone.act(`{"action":"open_url","url":"https://shop.test"}`)
	for _, input := range []string{`"tap","coordinate":[9,9]`, `"swipe","from":[9,9],"to":[9,9]`, `"type","text":"file:"`, `"key","key":"cmd+v"`} {
		phone.refuses(`{"action":`+input+`}`, rig.Forbidden, "Safari", "--ios-host-access")
	}
	phone.act(`{"action":"home"}`)
	phone.act(`{"action":"tap","coordinate":[9,9]}`)

	phone.refuses(`{"action":"spawn","argv":["ls"]}`, rig.Forbidden, "--ios-host-access")
	w.open(t, schema.SurfaceTerminal).run("mkdir Own.app && echo test.own >Own.app/Info.plist")
	phone.refuses(install("Own.app"), rig.Forbidden, "--ios-host-access")
	expect.Text(t, fmt.Sprint(phone.act(install("Shop.app")).Notes), folder)
	expect.Same(t, len(phone.installed("test.bank"))+len(phone.installed("test.own")), 0)
}

func (w *world) withConsent(t *testing.T) {
	phone, terminal := w.open(t, rig.SurfaceIOS), w.open(t, schema.SurfaceTerminal)
	phone.act(`{"action":"open_url","url":"https://shop.test"}`)
	phone.act(`{"action":"tap","coordinate":[9,9]}`)
	argv := []string{"log", "--set", "a b", "$(c); 'd'\n", "", "é"}
	data := phone.act(fmt.Sprintf(`{"action":"spawn","argv":%s}`, must(json.Marshal(argv)))).Data.(map[string]any)
	expect.Same(t, []any{data["exit_code"], data["stdout"], data["stderr"]}, []any{3.0, strings.Join(argv, "\x00"), "warning"})
	expect.Same(t, phone.act(`{"action":"spawn","argv":["sleep"],"timeout_s":0.5}`).Data.(map[string]any)["timed_out"], any(true))
	phone.refuses(`{"action":"spawn","argv":["--standalone","ls"]}`, rig.Invalid, "argv")

	// The host's folder still has an older Shop.app.
	terminal.run(`mkdir -p "out/it's.app/lib" && ln -s "out/it's.app" Shop.app && cd Shop.app && echo test.shop >Info.plist &&
		yes | head -c 20000000 >lib/big && echo code >Shop && chmod 4755 Shop && ln Shop Twin && ln -s ../Shop lib/link`)
	want := map[string]string{
		"Info.plist": "- test.shop 10", "Shop": "x code 5", "Twin": "x code 5", "lib/link": "x code 5",
		"lib/big": "- " + strings.Repeat("y\n", 10) + " 20000000",
	}
	once := client.WithIdempotencyKey(t.Context(), "once")
	for range 2 {
		expect.Text(t, string(must(w.agent.ActJSON(once, phone.ID, []byte(install("Shop.app"))))), "the terminal "+terminal.ID)
	}
	expect.Same(t, phone.installed("test.shop"), want)
	reads := slices.DeleteFunc(must(client.Collect(w.Admin.Log(t.Context(), terminal.ID))), func(e schema.LogEntry) bool { return e.Action != "read_app" })
	expect.Same(t, len(reads), 1)

	terminal.run("rm Shop.app/lib/big")
	phone.act(install("~/out/it's.app"))
	phone.refuses(install("Shop.app/Shop"), rig.Invalid, "not a folder")
	phone.refuses(install("out"), rig.ActionFailed, "Missing bundle ID")
	phone.refuses(install("Absent.app"), rig.ActionFailed, terminal.ID)
	terminal.run("echo test.leak >Shop.app/Info.plist && ln -s " + filepath.Join(w.dir, "mac", "rigs", "tls") + " Shop.app/keys")
	phone.refuses(install("Shop.app"), rig.Forbidden, `"keys"`)
	terminal.run("rm Shop.app/keys && chmod 0 Shop.app/Shop")
	phone.refuses(install("Shop.app"), rig.Invalid, "Permission denied")
	terminal.run("chmod 755 Shop.app/Shop")
	must(w.Admin.TakeControl(t.Context(), terminal.ID, schema.TakeRequest{Private: new(true)}))
	phone.refuses(install("Shop.app"), rig.ActionFailed, "terminal")
	expect.Same(t, phone.installed("test.leak"), nil)
	expect.Same(t, len(must(os.ReadDir(filepath.Join(w.dir, "mac", "rigs", "installing")))), 0)
}
