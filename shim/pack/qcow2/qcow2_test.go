package qcow2_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rigs/rigs/shim/pack/qcow2"
)

// create gives the file that `qemu-img create` makes with these arguments.
func create(t testing.TB, arguments string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "qemu-img", append([]string{"create"}, strings.Fields(arguments)...)...)
	cmd.Dir = t.TempDir()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("qemu-img, which `make setup` installs: %v\n%s", err, output)
	}
	content, err := os.ReadFile(filepath.Join(cmd.Dir, "disk"))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestWholeImagesAreTaken(t *testing.T) {
	for _, options := range []string{"compat=1.1", "compat=0.10", "compression_type=zstd", "extended_l2=on", "cluster_size=512"} {
		if size, err := qcow2.Inspect(create(t, "-f qcow2 -o "+options+" disk 3G")); size != 3<<30 || err != nil {
			t.Errorf("%s: got %d, %v", options, size, err)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	const incompatibleEnd = 79
	flagged := func(bits byte) []byte {
		file := create(t, "-f qcow2 disk 1M")
		file[incompatibleEnd] |= bits
		return file
	}
	for _, c := range []struct {
		want string
		file []byte
	}{
		{"backing file", create(t, "-f qcow2 -u -b other -F raw disk 1M")},
		{"backing file", create(t, "-f qcow2 -o compat=0.10 -u -b other -F raw disk 1M")},
		{"external data file", create(t, "-f qcow2 -o data_file=other disk 1M")},
		{"encrypted", create(t, "-f qcow2 --object secret,id=key,data=x -o encrypt.format=aes,encrypt.key-secret=key disk 1M")},
		{"too large", create(t, "-f qcow2 disk 100T")},
		{"version 1", create(t, "-f qcow disk 1M")},
		{"not a qcow2 file", create(t, "-f vmdk disk 1M")},
		{"not a qcow2 file", create(t, "-f qcow2 disk 1M")[:50]},
		{"damaged", create(t, "-f qcow2 disk 0")},
		{"corrupt", flagged(1 << 1)},
		{"unknown qcow2 features", flagged(1 << 7)},
	} {
		if _, err := qcow2.Inspect(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzInspect(f *testing.F) {
	f.Add(create(f, "-f qcow2 disk 1M")[:qcow2.HeaderBytes])
	f.Fuzz(func(t *testing.T, head []byte) {
		size, err := qcow2.Inspect(head)
		if err == nil && (size <= 0 || size > qcow2.MaxDiskBytes || strings.Trim(string(head[8:16])+string(head[32:36]), "\x00") != "") {
			t.Errorf("took %x, of %d bytes", head, size)
		}
	})
}
