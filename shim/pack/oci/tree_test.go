package oci_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/pack/oci"
	"github.com/rigs/rigs/shim/pack/oci/ocitest"
)

type memorySpool struct{ bytes.Buffer }

func (s *memorySpool) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(s.Bytes()).ReadAt(p, offset)
}

func special(kind byte, name, target string) ocitest.Entry {
	return ocitest.Entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target}}
}

// flatten describes each entry under app, having checked that all are safe to unpack.
func flatten(t *testing.T, layers ...[]byte) ([]string, error) {
	tree := oci.NewTree(new(memorySpool))
	for _, layer := range layers {
		if err := tree.Apply(bytes.NewReader(layer)); err != nil {
			return nil, err
		}
	}
	var root bytes.Buffer
	if err := tree.WriteRoot(&root); err != nil {
		return nil, err
	}
	var lines []string
	kinds := map[string]byte{}
	for archive := tar.NewReader(&root); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			t.Fatal(err)
		}
		name := path.Clean(h.Name)
		if _, twice := kinds[name]; twice || !filepath.IsLocal(name) || name != "." && kinds[path.Dir(name)] != tar.TypeDir ||
			!strings.ContainsRune("0125", rune(h.Typeflag)) || h.Typeflag == tar.TypeLink && kinds[path.Clean(h.Linkname)] != tar.TypeReg ||
			name == "proc" && h.Typeflag != tar.TypeDir || h.Uid > 65535 {
			t.Fatalf("unsafe to unpack: %+v", h)
		}
		kinds[name] = h.Typeflag
		if content, _ := io.ReadAll(archive); strings.HasPrefix(name, "app/") {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s%s", name[len("app/"):], h.Linkname, content)))
		}
	}
}

func TestLayersAreFlattened(t *testing.T) {
	file := ocitest.File
	got, err := flatten(t,
		ocitest.Layer(t, file("app/gone/file", "1"), file("app/opaque/old", "1"), file("app/opaque/sub/old", "1"), file("./app/changed", "1"),
			file("app/first", "linked"), special(tar.TypeLink, "app/second", "app/first"), special(tar.TypeLink, "app/third", "/app/first"),
			special(tar.TypeSymlink, "app/was-link", "/etc"), file("app/was-folder/file", "1")),
		ocitest.Layer(t, file("app/.wh.gone", ""), file("app/opaque/sub/new", "2"), file("app/opaque/.wh..wh..opq", ""), file("/app/changed", "2"),
			file("app/.wh.first", ""), file("app/own", "2"), file("app/.wh.own", ""),
			special(tar.TypeDir, "app/was-link", ""), file("app/was-link/file", "2"), special(tar.TypeSymlink, "app/was-folder", "../../.."),
			special(tar.TypeBlock, "app/disk", ""), special(tar.TypeChar, "app/mem", ""), special(tar.TypeFifo, "app/pipe", ""),
			special(tar.TypeSymlink, "proc", "/etc"), ocitest.Entry{Header: tar.Header{Name: "app/stranger", Uid: 1 << 20}}))
	want := []string{
		"changed 2", "opaque", "opaque/sub", "opaque/sub/new 2", "own 2", "second linked", "stranger", "third ./app/second",
		"was-folder ../../..", "was-link", "was-link/file 2",
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("got %v\n%s", err, diff)
	}
}

func TestHostileLayersAreRefused(t *testing.T) {
	var bomb bytes.Buffer
	if err := tar.NewWriter(&bomb).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 40}); err != nil {
		t.Fatal(err)
	}
	// Each of these makes a thousand folders.
	var swarm []ocitest.Entry
	for i := range 1001 {
		swarm = append(swarm, ocitest.File(fmt.Sprint(i, strings.Repeat("/a", 1000)), ""))
	}
	outside := t.TempDir()
	for _, c := range []struct {
		want  string
		layer []byte
	}{
		{"leads out", ocitest.Layer(t, ocitest.File("a/../../file", "x"))},
		{"leads out", ocitest.Layer(t, special(tar.TypeLink, "link", "../file"))},
		{"no file of the image", ocitest.Layer(t, special(tar.TypeLink, "link", outside))},
		{"which is a link", ocitest.Layer(t, special(tar.TypeSymlink, "out", outside), ocitest.File("out/file", "x"))},
		{"which is a link", ocitest.Layer(t, special(tar.TypeSymlink, "out", outside), ocitest.File("out/.wh.file", ""))},
		{"/etc is not a folder", ocitest.Layer(t, special(tar.TypeSymlink, "etc", outside))},
		{"a path has at most", ocitest.Layer(t, ocitest.File(strings.Repeat("a/", 2000)+"a", ""))},
		{"more than 8 GiB", bomb.Bytes()},
		{"more than 1000000 files", ocitest.Layer(t, swarm...)},
		{"unexpected EOF", ocitest.Layer(t, ocitest.File("cut", strings.Repeat("x", 4096)))[:1024]},
	} {
		if _, err := flatten(t, c.layer); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if left, err := os.ReadDir(outside); err != nil || len(left) > 0 {
		t.Errorf("a layer wrote %v, %v", left, err)
	}
}

func FuzzTree(f *testing.F) {
	f.Add("a/b", "a/.wh.b", "a/b", byte(tar.TypeSymlink), byte(tar.TypeLink))
	f.Fuzz(func(t *testing.T, first, second, target string, firstKind, secondKind byte) {
		var layer bytes.Buffer
		archive := tar.NewWriter(&layer)
		// What the writer refuses, no layer can hold.
		_ = archive.WriteHeader(&tar.Header{Typeflag: firstKind, Name: first, Linkname: target})
		_ = archive.WriteHeader(&tar.Header{Typeflag: secondKind, Name: second, Linkname: target})
		_, _ = flatten(t, layer.Bytes(), layer.Bytes())
	})
}
