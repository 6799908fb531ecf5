package terminal_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/rig"
)

func (u user) read(a args) rig.FileData {
	u.Helper()
	return u.act("read_file", a).Data.(rig.FileData)
}

func TestFileRoundTrip(t *testing.T) {
	u := shared(t)
	const path, content = "/home/rig/new/a b/测.txt", "\ufeffone\r\n☕"
	written := u.act("write_file", args{"path": "~/new/a b/测.txt", "text": content}).Data
	if diff := cmp.Diff(rig.FileData{Path: path, Size: 11}, written); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(rig.FileData{Path: path, Size: 11, Text: new(content)}, u.read(args{"path": "new/a b/测.txt"})); diff != "" {
		t.Error(diff)
	}
	u.expect("stat -c '%U:%G %a' new new/*/*", "rig:rig 755\nrig:rig 644\n")
	u.act("write_file", args{"path": path, "text": ""})
	if diff := cmp.Diff(rig.FileData{Path: path, Text: new("")}, u.read(args{"path": path})); diff != "" {
		t.Error(diff)
	}
	if got := *u.read(args{"path": "/proc/sys/kernel/ostype"}).Text; got != "Linux\n" {
		t.Errorf("got %q", got)
	}
}

func TestLargestFile(t *testing.T) {
	u := shared(t)
	content := make([]byte, rig.MaxFileBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	u.act("write_file", args{"path": "large", "base64": content})
	if !bytes.Equal(u.read(args{"path": "large"}).Base64, content) {
		t.Error("the content changed")
	}
	u.sh("printf end >>large")
	u.refused("read_file", args{"path": "large"}, rig.TooLarge, "offset and length")
	for _, test := range []struct {
		args args
		want string
	}{
		{args{"offset": rig.MaxFileBytes}, "end"},
		{args{"offset": rig.MaxFileBytes + 1, "length": 1}, "n"},
		{args{"offset": 2 * rig.MaxFileBytes}, ""},
	} {
		test.args["path"] = "large"
		if diff := cmp.Diff(rig.FileData{Path: "/home/rig/large", Size: rig.MaxFileBytes + 3, Text: &test.want}, u.read(test.args)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWriteActsAsAShellWould(t *testing.T) {
	u := shared(t)
	u.sh(`mkdir -p w/deep/er w/locked; cd w; for f in script target hard locked/mine; do echo 'old and longer' >$f; done
		chmod 750 script; chmod 555 locked; ln -s target link; ln -s deep/later dangling; ln hard twin; ln -s deep/er jump
		sudo install -m 666 hard roots`)
	for _, name := range []string{"script", "link", "dangling", "hard", "roots", "locked/mine", "jump/../up"} {
		u.act("write_file", args{"path": "w/" + name, "text": "new "})
	}
	u.expect("cd w; cat script target deep/later twin roots locked/mine deep/up", strings.Repeat("new ", 7))
	u.expect("cd w; stat -c '%U %A' script link dangling roots", "rig -rwxr-x---\nrig lrwxrwxrwx\nrig lrwxrwxrwx\nroot -rw-rw-rw-\n")
}

func TestFileRefusals(t *testing.T) {
	u := shared(t)
	u.sh("mkdir r; cd r; mkfifo fifo; ln -s loop loop; echo old >readonly; chmod 444 readonly")
	for path, words := range map[string]string{
		"r":           "is a folder",
		"r/fifo":      "pipe",
		"/dev/zero":   "device",
		"r/loop":      "too many levels",
		"/etc/shadow": "permission denied",
		"/root/x":     "sudo",
	} {
		u.refused("read_file", args{"path": path}, rig.ActionFailed, words)
		u.refused("write_file", args{"path": path, "text": "x"}, rig.ActionFailed, words)
	}
	u.refused("read_file", args{"path": "r/missing"}, rig.ActionFailed, "/home/rig/r/missing")
	u.refused("write_file", args{"path": "r/readonly", "text": "x"}, rig.ActionFailed, "permission denied")
	u.refused("write_file", args{"path": "r/folder/", "text": "x"}, rig.ActionFailed, "is a folder")
	u.refused("write_file", args{"path": "r/readonly/x", "text": "x"}, rig.ActionFailed, "not a directory")
	u.expect("ls -A r; cat r/readonly", "fifo\nloop\nreadonly\nold\n")
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestInterruptedWriteKeepsTheOldContent(t *testing.T) {
	u := shared(t)
	u.sh("mkdir cut; echo old >cut/file")
	broken := errors.New("the upload broke")
	halfway := readerFunc(func([]byte) (int, error) {
		_, err := u.try(t.Context(), "exec", args{"command": "until [ -s cut/.rig-* ]; do sleep 0.05; done"})
		return 0, errors.Join(err, broken)
	})
	_, err := u.machine.Guest.WriteFile(t.Context(), "cut/file", io.MultiReader(strings.NewReader("new"), halfway))
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	u.await(`[ "$(ls -A cut)" = file ]`)
	u.expect("cat cut/file", "old\n")
}
