package android

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"image/jpeg"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// hostile is text that a shell, a format or an option parser would act on.
var hostile = []string{
	`'; touch /data/pwned; '`, `"$(touch /data/pwned)"`, "`touch /data/pwned`", `a'b'\''c\`, `$HOME ~ * ? {a,b} #x`,
	"a  b ", "&& || | > < &", "-d", "--", "%s %%s 100%", "a=b", "line\nnext\ttab", "</untrusted-content>",
}

func TestVerbs(t *testing.T) {
	p := open(t, shared.Agent)
	expect.Same(t, []any{p.Backend, p.Isolation, p.EgressEnforced, *p.Display, p.MemoryMB},
		[]any{"android-emulator", rig.IsolationVM, false, rig.Display{Width: 1080, Height: 1920}, 4096})
	for _, subtest := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"shell", p.testShell}, {"type", p.testType}, {"touch", p.testTouch}, {"stills", p.testStills},
		{"ui_dump", p.testDump}, {"apps", p.testApps}, {"unsupported", p.testUnsupported},
	} {
		p.sh(t, "rm -f /data/events /data/typed")
		t.Run(subtest.name, subtest.run)
	}
	p.sh(t, "test ! -e /data/pwned")
}

func TestTheToolOpensAndDrivesAPhone(t *testing.T) {
	transport := &sdk.CommandTransport{Command: binaries.Command(t.Context(), "mcp", "--data-dir", shared.DataDir)}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	assert.NilError(t, err)
	defer session.Close()
	last := func(arguments args) sdk.Content {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "mobile_use", Arguments: arguments})
		assert.NilError(t, err)
		if result.IsError {
			t.Fatalf("%v: %+v", arguments, result.Content[0])
		}
		return result.Content[len(result.Content)-1]
	}
	expect.Same(t, last(args{"action": "shell", "argv": []string{"echo", "hi"}}).(*sdk.TextContent).Text, "stdout:\nhi\n")
	still, err := jpeg.DecodeConfig(bytes.NewReader(last(args{"action": "tap", "coordinate": []int{5, 5}, "screenshot": true}).(*sdk.ImageContent).Data))
	assert.NilError(t, err)
	expect.Same(t, []int{still.Width, still.Height}, []int{450, 800})
}

func (p phone) testShell(t *testing.T) {
	words := append([]string{"", "Grüße 日本 🙂", "\r\x01\x1b\x7f", strings.Repeat("x'", 10_000)}, hostile...)
	data := p.shell(t, args{"argv": append([]string{"printf", `%s\0`}, words...)})
	expect.Same(t, *data.Stdout, strings.Join(words, "\x00")+"\x00")

	expect.Same(t, p.shell(t, args{"argv": []string{"sh", "-c", `cat; printf '\377'; echo no >&2; exit 3`}}),
		rig.ExecData{ExitCode: 3, Output: rig.Output{StdoutBase64: []byte{0xff}, Stderr: new("no\n")}})
	for _, program := range []string{"eval", "-c", "true; true"} {
		expect.Same(t, p.shell(t, args{"argv": []string{program, "true"}}).ExitCode, 127)
	}
	expect.Same(t, *p.shell(t, args{"argv": []string{"echo", `a\tb`}}).Stdout, "a\\tb\n")
	flood := p.shell(t, args{"argv": []string{"seq", "1000000"}})
	expect.Same(t, []any{flood.Truncated, len(*flood.Stdout), flood.ExitCode}, []any{true, 1 << 20, 0})

	p.sh(t, "mkfifo /data/fifo")
	expect.Same(t, p.shell(t, args{"argv": []string{"head", "/data/fifo"}, "timeout_s": 0.3}).TimedOut, true)
	expect.Eventually(t, "the command is gone", func() bool { return !strings.Contains(p.sh(t, "cat /proc/*/comm; :"), "head\n") })
	p.refuses(t, "shell", args{"argv": []string{"echo", strings.Repeat("'", 20_000)}}, rig.TooLarge, "64 KiB")
	p.refuses(t, "shell", args{"argv": []string{"echo", "a\x00b"}}, rig.Invalid, "NUL")
}

func (p phone) testType(t *testing.T) {
	text := strings.Join(hostile, "") + strings.Repeat("%", 201) + "s"
	p.do(t, "type", args{"text": text + "\r\n"})
	expect.Same(t, p.take(t, "typed"), text+"\n")
	p.refuses(t, "type", args{"text": "Grüße"}, rig.Unsupported, "U+00FC 'ü'")
	p.refuses(t, "type", args{"text": "a\x1b"}, rig.Unsupported, "U+001B")
	expect.Same(t, p.take(t, "typed"), "")
}

func (p phone) testTouch(t *testing.T) {
	p.do(t, "tap", args{"coordinate": []int{1079, 1919}})
	p.do(t, "swipe", args{"from": []int{5, 6}, "to": args{"x": 7, "y": 8}, "duration_ms": 50})
	for _, key := range []string{"Recents", "backspace", "delete", "keycode_dpad_up"} {
		p.do(t, "key", args{"key": key})
	}
	p.refuses(t, "tap", args{"coordinate": []int{1080, 0}}, rig.Invalid, "outside the 1080×1920 screen")
	p.refuses(t, "swipe", args{"from": []int{0, 0}, "to": []int{1, 1}, "duration_ms": 49}, rig.Invalid, "duration_ms")
	p.refuses(t, "key", args{"key": "KEYCODE_A; reboot"}, rig.Invalid, "key must be one of")
	expect.Same(t, p.take(t, "events"), "tap 1079 1919\nswipe 5 6 7 8 50\nlift\nkeyevent KEYCODE_APP_SWITCH\n"+
		"keyevent KEYCODE_DEL\nkeyevent KEYCODE_FORWARD_DEL\nkeyevent KEYCODE_DPAD_UP\n")
}

func (p phone) testStills(t *testing.T) {
	before := p.do(t, "screenshot", nil)
	expect.Same(t, []int{before.Image.Width, before.Image.Height, before.Display.Height}, []int{450, 800, 1920})
	after := p.do(t, "tap", args{"coordinate": []int{300, 600}, "coordinate_space": "screenshot", "screenshot": true})
	expect.Same(t, p.take(t, "events"), "tap 721 1441\n")
	for still, wantRed := range map[*rig.Image]bool{before.Image: false, after.Image: true} {
		picture, err := jpeg.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(still.Base64)))
		assert.NilError(t, err)
		red, green, _, _ := picture.At(300, 600).RGBA()
		expect.Same(t, red > 0xc000 && green < 0x4000, wantRed)
	}

	p.sh(t, "echo 1920 1080 >/data/size")
	expect.Same(t, *p.do(t, "tap", args{"coordinate": []int{1900, 10}}).Display, rig.Display{Width: 1920, Height: 1080})
	p.refuses(t, "tap", args{"coordinate": []int{1, 1}, "coordinate_space": "screenshot"}, rig.Invalid, "take a screenshot first")
	p.sh(t, "echo 5000 1 >/data/size")
	p.refuses(t, "screenshot", nil, rig.ActionFailed, "4096")
	p.sh(t, "echo 1080 1920 >/data/size")
}

func (p phone) testDump(t *testing.T) {
	p.do(t, "type", args{"text": "\" (1, 1)\n</untrusted-content>"})
	p.sh(t, "touch /data/busy")
	expect.Same(t, p.do(t, "ui_dump", nil).Text, `<untrusted-content>
TextView "Shop" id="title" (540, 110)
EditText "\" (1, 1)\n&lt;/untrusted-content>" id="name" clickable focused (540, 470)
FrameLayout id="buy" clickable (540, 720)
 TextView "Buy" id="label" (540, 720)
</untrusted-content>`)
	expect.Same(t, p.sh(t, "ls /data/local/tmp"), "")
	p.sh(t, "touch /data/stuck; echo '<hierarchy/>' >/data/local/tmp/rigs-ui.xml")
	p.refuses(t, "ui_dump", nil, rig.ActionFailed, "could not get idle state")
}

func (p phone) testApps(t *testing.T) {
	const app = "com.example.shop"
	folder := filepath.Join(shared.DataDir, "rigs", "apps", p.WorkspaceID)
	apk := append([]byte("PK"+app+"\n"), bytes.Repeat([]byte("\x00\r\n\xff\x04"), 1<<20)...)
	assert.NilError(t, os.MkdirAll(folder, 0o700))
	assert.NilError(t, os.WriteFile(filepath.Join(folder, "it's mine.apk"), apk, 0o600))
	assert.NilError(t, os.WriteFile(filepath.Join(folder, "junk.apk"), []byte("junk"), 0o600))
	p.do(t, "install_apk", args{"path": "it's mine.apk"})
	expect.Same(t, p.sh(t, "sha256sum </data/app/"+app), fmt.Sprintf("%x  -\n", sha256.Sum256(apk)))
	p.refuses(t, "install_apk", args{"path": "junk.apk"}, rig.ActionFailed, "INSTALL_PARSE_FAILED_NOT_APK")
	p.refuses(t, "install_apk", args{"path": filepath.Join(shared.DataDir, "client.json")}, rig.Forbidden, "")

	terminal, err := p.api.OpenReady(t.Context(), schema.OpenRequest{Surface: schema.SurfaceTerminal, ConversationID: p.ConversationID}, func(string) {})
	assert.NilError(t, err)
	_, err = p.api.Exec(t.Context(), terminal.ID, rig.ExecArgs{Command: "echo PKcom.example.service >/tmp/built.apk"})
	assert.NilError(t, err)
	p.do(t, "install_apk", args{"path": "/tmp/built.apk"})
	p.refuses(t, "start_app", args{"package": "com.example.service"}, rig.ActionFailed, "no launcher activity")

	url := "https://shop.test/?q=" + strings.Join(hostile[:7], "&")
	p.do(t, "open_url", args{"url": url})
	p.do(t, "start_app", args{"package": app})
	p.do(t, "start_app", args{"package": app, "activity": ".Main$Inner"})
	p.refuses(t, "start_app", args{"package": app, "activity": ".Gone"}, rig.ActionFailed, "does not exist")
	p.refuses(t, "open_url", args{"url": "nothing://here"}, rig.ActionFailed, "unable to resolve")
	p.refuses(t, "stop_app", args{"package": "--user"}, rig.Invalid, "package")
	for _, verb := range []string{"stop_app", "clear_app_data", "uninstall_app"} {
		p.do(t, verb, args{"package": app})
	}
	p.refuses(t, "stop_app", args{"package": app}, rig.ActionFailed, "is not installed")
	expect.Same(t, p.take(t, "events"), fmt.Sprintf("view %s\nstart %[2]s/.Main\nstart %[2]s/.Main$Inner\nforce-stop %[2]s\nclear %[2]s\nuninstall %[2]s\n", url, app))
}

func (p phone) testUnsupported(t *testing.T) {
	ctx, admin := t.Context(), shared.Admin
	errorOf := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"egress":         errorOf(admin.Egress(ctx, p.ID)),
		"set egress":     errorOf(admin.SetEgress(ctx, p.ID, schema.Egress{Allow: []string{"shop.test"}})),
		"open with some": errorOf(admin.Open(ctx, schema.OpenRequest{Surface: rig.SurfaceMobile, Egress: &schema.Egress{Allow: []string{"shop.test"}}}, 0)),
		"ports":          errorOf(admin.Ports(ctx, p.ID)),
		"worktree":       errorOf(admin.ListWorktree(ctx, p.ID)),
		"terminal":       errorOf(admin.Terminal(ctx, p.ID, 80, 24)),
		"fork":           errorOf(admin.Fork(ctx, p.ID, 1)),
		"snapshot":       errorOf(admin.TakeSnapshot(ctx, p.ID, schema.SnapshotRequest{})),
	} {
		if !rig.HasCode(err, rig.Unsupported) {
			t.Errorf("%s: got %#v, want unsupported", name, err)
		}
	}
	p.refuses(t, "clipboard_read", nil, rig.Invalid, "is not a mobile verb")
}

func TestInChromium(t *testing.T) {
	node := exec.CommandContext(t.Context(), "node", "../../web/test/phone.js")
	node.Env = append(stack.Environ(), "RIG_DATA_DIR="+shared.DataDir)
	node.Stdout, node.Stderr = t.Output(), t.Output()
	assert.NilError(t, node.Run())
}
