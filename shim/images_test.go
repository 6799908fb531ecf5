package shim

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rigs/rigs/shim/backend/runc"
	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/pack/oci"
	"github.com/rigs/rigs/shim/pack/oci/ocitest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sealed"
)

func TestABadImageIsRefusedAgainAtBoot(t *testing.T) {
	s := newSupply(Options{DataDir: t.TempDir(), PackDir: t.TempDir()}, nil)
	defer s.close()
	refuses := func(model rig.Model, image link.Image, want string) {
		t.Helper()
		request := link.OpenRequest{Ref: link.Ref{Workspace: "ws_a"}, Model: model, Image: image}
		if _, err := s.poolFor(request, runc.New(runc.Config{})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", image, err, want)
		}
	}
	for reference, want := range ocitest.BadReferences {
		refuses(terminalModel, link.Image{Reference: reference}, want)
	}
	refuses(rig.Model{Kind: rig.Browser, Engine: rig.Firefox}, link.Image{Reference: "r.test/app"}, "cannot be set")
	refuses(desktopModel, link.Image{Disk: &link.Disk{}}, "in a VM")
}

func TestRegistryDefaultsArePinnedAndShared(t *testing.T) {
	for model := range bases {
		var fromApt, fromRegistry machine.Spec
		(&supply{}).useOrigin(&fromApt, model, origin{})
		(&supply{fromRegistry: true}).useOrigin(&fromRegistry, model, origin{})
		parsed, err := oci.ParseReference(fromRegistry.Base.Reference)
		if err != nil || !strings.Contains(parsed.String(), "@sha256:") || fromRegistry.Base.Workspace != "" || fromApt.Base != nil {
			t.Errorf("%s: got %+v and %+v, %v", model, fromApt.Base, fromRegistry.Base, err)
		}
	}
}

func TestAMissingDesktopImageComesFromTheArchive(t *testing.T) {
	archive, path := bucket.Folder(t.TempDir()), filepath.Join(t.TempDir(), "disk")
	if output, err := exec.Command("qemu-img", "create", "-f", "qcow2", path, "1G").CombinedOutput(); err != nil {
		t.Fatalf("run qemu-img (`make setup` installs it): %v\n%s", err, output)
	}
	content, _ := os.ReadFile(path)
	checksum := fmt.Sprintf("%x", sha256.Sum256(content))
	elsewhere, _ := pack.OpenImports(t.TempDir(), "ws-a")
	key := sealed.Derived("ours")
	if err := elsewhere.Share(t.Context(), key.Over(archive), pack.Import{Path: path, SHA256: checksum}); err != nil {
		t.Fatal(err)
	}
	s := newSupply(Options{DataDir: t.TempDir(), PackDir: t.TempDir(), Archive: archive}, nil)
	defer s.close()
	stranger := origin{workspace: "ws-a", checksum: checksum, key: sealed.Derived("theirs")}
	if _, err := s.findImport(t.Context(), stranger, func(string) {}); !strings.Contains(fmt.Sprint(err), "import it again") {
		t.Errorf("another key got %v", err)
	}
	if file, err := s.findImport(t.Context(), origin{workspace: "ws-a", checksum: checksum, key: key}, func(string) {}); err != nil || file.DiskBytes != 1<<30 {
		t.Errorf("got %+v, %v", file, err)
	}
	if _, err := s.findImport(t.Context(), origin{workspace: "ws-b", checksum: checksum}, func(string) {}); !strings.Contains(fmt.Sprint(err), "import it again") {
		t.Errorf("another workspace got %v", err)
	}
}
