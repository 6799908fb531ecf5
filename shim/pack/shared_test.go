package pack

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/bucket/buckettest"
	"github.com/rigs/rigs/shim/sealed"
)

func TestHostsShareDisks(t *testing.T) {
	s3 := buckettest.Start(t)
	t.Run("packs", func(t *testing.T) { sharePacks(t, s3.Bucket(t)) })
	t.Run("imports", func(t *testing.T) { shareImports(t, s3.Bucket(t)) })
}

func put(t *testing.T, b bucket.Bucket, name string, content []byte) {
	t.Helper()
	if err := b.Put(t.Context(), name, bytes.NewReader(content)); err != nil {
		t.Fatal(err)
	}
}

func sharePacks(t *testing.T, b *buckettest.Bucket) {
	key := Key("tools-v1")
	// A host that builds the pack puts its own name in it.
	newHostGets := func(host, workspace, builder string) {
		t.Helper()
		store := NewStore(t.TempDir())
		store.Shared = b
		p, err := store.ensurePack(t.Context(), key, Recipe{}, func(string) {}, store.sharing(t.Context(), Base{Workspace: workspace, Key: sealed.Derived(workspace)}, key, func(dir string, _ Progress) error {
			root, err := createBounded(filepath.Join(dir, rootTar))
			if err == nil {
				_, err = root.Write([]byte(host))
			}
			return errors.Join(err, root.file.Close(), saveEnv(dir, []string{"BY=" + host}))
		}))
		if err != nil {
			t.Fatal(err)
		}
		root, _ := os.ReadFile(p.RootTar())
		if env, err := loadEnv(p.dir); string(root) != builder || env["BY"] != builder {
			t.Fatalf("%s got the root %q and %v (%v), want those of %s", host, root, env, err, builder)
		}
	}
	newHostGets("a", "", "a")
	newHostGets("b", "", "a")
	newHostGets("c", "ws-1", "c")
	newHostGets("d", "ws-1", "c")
	newHostGets("e", "ws-2", "e")
	if _, err := (sharedPack{b, sharedPacks("ws-1") + "/" + key + "/"}).manifest(t.Context()); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without its key, a workspace's pack gave %v", err)
	}

	b.Down.Store(true)
	newHostGets("f", "", "f")
	b.Down.Store(false)

	shared := sharedPack{b, sharedPacks("") + "/" + key + "/"}
	m, err := shared.manifest(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	put(t, b, shared.rootName(m), []byte("z"))
	newHostGets("g", "", "g")
	newHostGets("h", "", "g")

	m, _ = shared.manifest(t.Context())
	m.BuiltAt = m.BuiltAt.Add(-sharedLife - time.Minute)
	aged, _ := json.Marshal(m)
	put(t, b, shared.manifestName(), aged)
	newHostGets("i", "", "i")

	if Unshare(t.Context(), b, "", "") == nil {
		t.Error("no workspace's disks were deleted")
	}
	if err := Unshare(t.Context(), b, "ws-1", ""); err != nil {
		t.Fatal(err)
	}
	newHostGets("j", "ws-1", "j")
	newHostGets("k", "ws-2", "e")
	newHostGets("l", "", "i")
}

func shareImports(t *testing.T, b bucket.Bucket) {
	path := filepath.Join(t.TempDir(), "disk")
	if output, err := exec.Command("qemu-img", "create", "-f", "qcow2", path, "1G").CombinedOutput(); err != nil {
		t.Fatalf("run qemu-img (`make setup` installs it): %v\n%s", err, output)
	}
	content, _ := os.ReadFile(path)
	newHost := func(workspace string) Imports { return Imports{filepath.Join(t.TempDir(), workspace)} }
	first := newHost("ws-1")
	added, err := first.Add(bytes.NewReader(content), "", func(file Import) error { return first.Share(t.Context(), b, file) })
	if err != nil {
		t.Fatal(err)
	}
	fetch := func(workspace string) (Import, error) {
		return newHost(workspace).FetchShared(t.Context(), b, added.SHA256, func(Import) error { return nil })
	}
	fetched, err := fetch("ws-1")
	if got, _ := os.ReadFile(fetched.Path); !bytes.Equal(got, content) {
		t.Errorf("another host got %d bytes of %d: %v", len(got), len(content), err)
	}
	if _, err := fetch("ws-2"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("another workspace got %v", err)
	}
	put(t, b, sharedImport("ws-1", added.SHA256), append(content, 0))
	if _, err := fetch("ws-1"); err == nil || !strings.Contains(err.Error(), "does not match") {
		t.Errorf("a changed file got %v", err)
	}
	if err := Unshare(t.Context(), b, "ws-1", added.SHA256); err != nil {
		t.Fatal(err)
	}
	if _, err := fetch("ws-1"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a deleted file got %v", err)
	}
}
