package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/pack/oci/ocitest"
	"github.com/rigs/rigs/shim/rig"
)

func checksumOf(t *testing.T, path string) string {
	file, hash := expect.OK(os.Open(path)).In(t), sha256.New()
	defer file.Close()
	expect.OK(io.Copy(hash, file)).In(t)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func TestDesktopImages(t *testing.T) {
	t.Parallel()
	dir, dataDir := t.TempDir(), t.TempDir()
	machinetest.AwaitTurn(t)
	binaries := plain(t)
	up := startUpWith(t, binaries, dataDir, "--egress-allow-cidr", "127.0.0.1/32")
	removeCustomPacks(t, up, "desktop")
	stored := func() []string {
		return expect.OK(filepath.Glob(filepath.Join(dataDir, "rigs", "images", "*", "*"))).In(t)
	}
	files := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer files.Close()
	fetch := func(api *client.Client, name, checksum string) error {
		_, err := api.ImportDesktop(t.Context(), schema.DesktopImageSource{URL: files.URL + "/" + name, SHA256: checksum})
		return err
	}

	t.Run("unfit ones are refused with the cause", func(t *testing.T) {
		minimal := expect.OK(pack.NewStore(pack.DefaultDir()).Pack(t.Context(), ocitest.Minimal, func(string) {})).In(t)
		assert.NilError(t, minimal.Export(t.Context(), filepath.Join(dir, "bare"), func(string) {}))
		newCommand(t, "sh", "-ec", `cd "$0"; qemu-img convert -O qcow2 "$1" old; qemu-img create -f qcow2 blank 1G
			qemu-img create -f qcow2 -b blank -F qcow2 layered; truncate --size=+64M layered`, dir, expect.OK(minimal.Disk(t.Context(), func(string) {})).In(t)).exits(t, 0)
		for name, want := range map[string][]string{
			"layered": {"refers to a backing file"},
			"blank":   {"one ext4 file system", "rebuild the image"},
			"bare":    {"lacks the user rig", "sudo", "xfwm4", "rebuild the image"},
		} {
			expect.Text(t, rigCLI(t, "image", "import", filepath.Join(dir, name), "--data-dir", dataDir).exits(t, 1).stderr, want...)
		}
		old := checksumOf(t, filepath.Join(dir, "old"))
		err := fetch(up.Admin, "old", old)
		expect.Code(t, err, rig.NotFound)
		expect.Text(t, fmt.Sprint(err), "too old", "rebuild the image")
		expect.Text(t, fmt.Sprint(fetch(up.Admin, "blank", old)), "does not match")
		expect.Text(t, fmt.Sprint(fetch(up.Admin, "absent", old)), "status 404")
		// The shared server's guard admits no private address.
		expect.Text(t, fmt.Sprint(fetch(newWorkspace(t), "old", old)), "not public")
		if left := stored(); len(left) > 0 {
			t.Errorf("refused imports left %q", left)
		}
	})

	t.Run("an exported one, imported by URL, boots with its desktop up", func(t *testing.T) {
		file := filepath.Join(dir, "desktop.qcow2")
		// Gigabytes can take longer than a command's usual expect.Patience.
		image := func(args ...string) {
			if output, err := binaries.Command(t.Context(), append([]string{"image"}, args...)...).CombinedOutput(); err != nil {
				t.Fatalf("rig image %s: %v\n%s", args[0], err, output)
			}
		}
		image("export", "desktop", file)
		image("import", files.URL+"/desktop.qcow2", "--sha256", checksumOf(t, file), "--data-dir", dataDir)
		// The host must boot the copy that it has checked.
		assert.NilError(t, os.Remove(file))
		opened := expect.OK(up.Agent.OpenReady(t.Context(), schema.OpenRequest{Surface: rig.SurfaceComputer}, func(string) {})).In(t)
		if kept := stored(); len(kept) != 1 || "sha256:"+strings.TrimSuffix(filepath.Base(kept[0]), ".qcow2") != opened.Image {
			t.Errorf("the rig boots %q, and the host keeps %q", opened.Image, kept)
		}
		rigCLI(t, "image", "reset", "--data-dir", dataDir).exits(t, 0)
		if left := stored(); len(left) > 0 {
			t.Errorf("a reset left %q", left)
		}
		if still := expect.OK(up.Agent.ActJSON(t.Context(), opened.ID, []byte(`{"action":"screenshot"}`))).In(t); !bytes.Contains(still, []byte(`"width":1280`)) {
			t.Errorf("got %.300s", still)
		}
		// Only an exported disk has this file.
		terminal := open(t, up.Agent, schema.OpenRequest{ConversationID: opened.ConversationID})
		var copied rig.CopyFileData
		expect.OK(up.Agent.Act(t.Context(), opened.ID, client.Action{Verb: "copy_file", Args: rig.CopyFileArgs{Path: pack.ProtocolFile, ToRig: terminal.ID}}, &copied)).In(t)
		if got := terminal.run(t, "cat "+copied.Path); got != "2" {
			t.Errorf("got protocol %q", got)
		}
	})
}
