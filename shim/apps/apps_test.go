package apps

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/rig"
)

// newStage gives a stage with a file beside it, named key.
func newStage(t testing.TB, room int64) (*Stage, string) {
	outer := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(outer, "key"), []byte("secret"), 0o600))
	stage, err := NewStage(filepath.Join(outer, "A.app"), room)
	assert.NilError(t, err)
	t.Cleanup(func() {
		stage.Close()
		entries, _ := os.ReadDir(outer)
		if key, _ := os.ReadFile(filepath.Join(outer, "key")); len(entries) != 2 || string(key) != "secret" {
			t.Errorf("wrote outside the stage: %v, %q", entries, key)
		}
	})
	return stage, filepath.Join(outer, "A.app")
}

// archive takes "file", "folder/", "link>target" and "hard=target".
func archive(t testing.TB, entries ...string) *bytes.Buffer {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, entry := range entries {
		header := &tar.Header{Name: entry, Typeflag: tar.TypeReg, Size: 4}
		if name, target, ok := strings.Cut(entry, ">"); ok {
			header = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
		} else if name, target, ok := strings.Cut(entry, "="); ok {
			header = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
		} else if strings.HasSuffix(entry, "/") {
			header = &tar.Header{Name: entry, Typeflag: tar.TypeDir}
		}
		assert.NilError(t, w.WriteHeader(header))
		_, err := w.Write([]byte("data")[:header.Size])
		assert.NilError(t, err)
	}
	assert.NilError(t, w.Close())
	return &packed
}

func TestArchives(t *testing.T) {
	for entries, want := range map[string]rig.Code{
		"./ a/b/c l>a/b m>l/c":      "ok",
		"../key":                    rig.Invalid,
		"/key":                      rig.Invalid,
		"up>.. up/new":              rig.Invalid,
		"l>../key l":                rig.Invalid,
		"h=../key":                  rig.Invalid,
		"a a":                       rig.Invalid,
		"l>../key":                  rig.Forbidden,
		"l>/":                       rig.Forbidden,
		"l>here/../key here>.":      rig.Forbidden,
		"a l>../A.app/a":            rig.Forbidden,
		"l>absent":                  rig.Forbidden,
		"l>l":                       rig.Forbidden,
		"a b c":                     rig.NoCapacity,
		strings.Repeat("deep/", 70): rig.TooLarge,
	} {
		stage, _ := newStage(t, 10)
		if err := stage.AddTar(archive(t, strings.Fields(entries)...)); rig.Outcome(err) != string(want) {
			t.Errorf("%s: got %v, want %s", entries, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	stage, _ := newStage(t, MaxBytes)
	var huge bytes.Buffer
	assert.NilError(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "a", Size: MaxBytes + 1}))
	if err := stage.AddTar(&huge); !rig.HasCode(err, rig.TooLarge) {
		t.Errorf("a huge file: got %v", err)
	}
	stage.entries = MaxEntries - 2
	if err := stage.AddTar(archive(t, "a/b/c")); !rig.HasCode(err, rig.TooLarge) {
		t.Errorf("implied folders past the limit: got %v", err)
	}
	stage.bytes, stage.entries = MaxBytes-3, 0
	if err := stage.AddFile("b", 0, strings.NewReader("data")); !rig.HasCode(err, rig.TooLarge) {
		t.Errorf("a stream past the limit: got %v", err)
	}
}

func TestLinksDoNotKeepTheirHeaders(t *testing.T) {
	var packed bytes.Buffer
	w, padding := tar.NewWriter(&packed), map[string]string{"comment": strings.Repeat("x", 1<<19)}
	for i := range 32 {
		assert.NilError(t, w.WriteHeader(&tar.Header{Name: fmt.Sprint("é", i), Linkname: ".", Typeflag: tar.TypeSymlink, PAXRecords: padding}))
	}
	assert.NilError(t, w.Close())
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	stage, _ := newStage(t, MaxBytes)
	before := heap()
	assert.NilError(t, stage.AddTar(bytes.NewReader(packed.Bytes())))
	grown := heap() - before
	assert.Assert(t, grown < packed.Len()/4, "%d bytes are kept", grown)
}

func TestFolder(t *testing.T) {
	data := t.TempDir()
	own := filepath.Join(data, "ws")
	for _, name := range []string{"ws/a.apk", "ws/huge.apk", "ws/Good.app/lib/a", "ws/Leaky.app/a", "ws/Piped.app/a", "ws2/b.apk", "ws2/B.app/a"} {
		assert.NilError(t, os.MkdirAll(filepath.Dir(filepath.Join(data, name)), 0o700))
		assert.NilError(t, os.WriteFile(filepath.Join(data, name), []byte("data"), 0o600))
	}
	for name, target := range map[string]string{
		"latest.apk": "a.apk", "out.apk": "../ws2/b.apk", "absolute.apk": filepath.Join(data, "ws2/b.apk"), "other": "../ws2", "dangling.apk": "../ws2/absent",
		"Latest.app": "Good.app", "Good.app/link": "lib/a", "Leaky.app/link": "../a.apk",
	} {
		assert.NilError(t, os.Symlink(target, filepath.Join(own, name)))
	}
	for _, name := range []string{"pipe.apk", "Pipe.app", "Piped.app/pipe"} {
		assert.NilError(t, syscall.Mkfifo(filepath.Join(own, name), 0o600))
	}
	assert.NilError(t, os.Truncate(filepath.Join(own, "huge.apk"), MaxBytes+1))
	for path, want := range map[string]rig.Code{
		"a.apk": "ok", "latest.apk": "ok", own + "/a.apk": "ok", "Good.app": "ok", "./Latest.app": "ok",
		"absent.apk": rig.ActionFailed, "huge.apk": rig.TooLarge,
		"pipe.apk": rig.Invalid, "Pipe.app": rig.Invalid, "Piped.app": rig.Invalid, "Good.app/lib": rig.Invalid,
		"../ws2/b.apk": rig.Forbidden, own + "2/b.apk": rig.Forbidden, "out.apk": rig.Forbidden, "absolute.apk": rig.Forbidden,
		"dangling.apk": rig.Forbidden, "other/b.apk": rig.Forbidden, "other/B.app": rig.Forbidden, "Leaky.app": rig.Forbidden,
	} {
		stage, dir := newStage(t, MaxBytes)
		var err error
		if strings.HasSuffix(path, ".app") {
			err = Folder(own).CopyFolder(t.Context(), path, stage)
		} else {
			err = Folder(own).CopyFile(path, stage, "link")
		}
		if copied, _ := os.ReadFile(filepath.Join(dir, "link")); rig.Outcome(err) != string(want) || (err == nil) != (string(copied) == "data") {
			t.Errorf("%s: got %v and %q, want %s", path, err, copied, want)
		}
	}
}

// FuzzArchive checks that no name or link that is accepted leads out of the stage.
func FuzzArchive(f *testing.F) {
	f.Add("a/l>.. a/l/b l>a/l/..")
	f.Add("here>. l>here/../key")
	f.Fuzz(func(t *testing.T, entries string) {
		if strings.ContainsFunc(entries, func(r rune) bool { return r < ' ' || r > '~' }) || strings.Contains(entries, "/>") || strings.Contains(entries, "/=") {
			return // A tar writer refuses some of these.
		}
		stage, dir := newStage(t, MaxBytes)
		if stage.AddTar(archive(t, strings.Fields(entries)...)) != nil {
			return
		}
		for _, link := range stage.links {
			if target, err := filepath.EvalSymlinks(filepath.Join(dir, link)); err != nil || !strings.HasPrefix(fmt.Sprint(target, "/"), dir+"/") {
				t.Errorf("%s leads to %q: %v", link, target, err)
			}
		}
	})
}
