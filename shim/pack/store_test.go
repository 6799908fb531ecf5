package pack_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rigs/rigs/shim/pack"
)

func quiet(string) {}

func writeFile(dir string, _ pack.Progress) error {
	return os.WriteFile(filepath.Join(dir, "file"), []byte("content"), 0o600)
}

func TestWaitersShareOneBuildAndSeeItsProgress(t *testing.T) {
	dir, key := t.TempDir(), pack.Key("tools-v1")
	building, seen := make(chan struct{}), make(chan struct{})
	var builder sync.WaitGroup
	defer builder.Wait()
	builder.Go(func() {
		_, err := pack.NewStore(dir).Ensure(t.Context(), key, quiet, func(dir string, progress pack.Progress) error {
			progress("unpacking")
			close(building)
			<-seen
			return writeFile(dir, progress)
		})
		if err != nil {
			t.Error(err)
		}
	})
	<-building
	release := sync.OnceFunc(func() { close(seen) })
	built, err := pack.NewStore(dir).Ensure(t.Context(), key, func(step string) {
		if release(); step != "unpacking" {
			t.Errorf("got step %q", step)
		}
	}, func(string, pack.Progress) error { return errors.New("built twice") })
	if err != nil {
		t.Fatal(err)
	}
	if content, err := os.ReadFile(filepath.Join(built, "file")); string(content) != "content" {
		t.Errorf("got %q, %v", content, err)
	}
}

func TestAFailedBuildLeavesNothingAndIsTriedAgain(t *testing.T) {
	store, key := pack.NewStore(t.TempDir()), pack.Key("tools-v1")
	_, err := store.Ensure(t.Context(), key, quiet, func(dir string, progress pack.Progress) error {
		return errors.Join(writeFile(dir, progress), pack.Tool{Argv: []string{"sh", "-c", "echo no mirror >&2; exit 3"}}.Run(t.Context()))
	})
	if err == nil || !strings.Contains(err.Error(), "no mirror") {
		t.Errorf("got %v, want the tool's last words", err)
	}
	if left, _ := filepath.Glob(store.Path("*", "file")); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	if _, err := store.Ensure(t.Context(), key, quiet, writeFile); err != nil {
		t.Error(err)
	}
}

func TestTrimKeepsWhatWasUsedLast(t *testing.T) {
	store := pack.NewStore(t.TempDir())
	keys := []string{pack.Key("snapshot", 1), pack.Key("snapshot", 2), pack.Key("disk"), pack.Key("snapshot", 1)}
	for i, key := range keys {
		dir, err := store.Ensure(t.Context(), key, quiet, writeFile)
		if err == nil && i < len(keys)-1 {
			err = os.Chtimes(dir, time.Time{}, time.Unix(int64(i+1), 0))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := store.Trim("snapshot", 1); err != nil {
		t.Fatal(err)
	}
	if list, err := store.List(); len(list) != 2 || list[0].Name != keys[0] || list[1].Name != keys[2] || list[0].Bytes == 0 {
		t.Errorf("got %v, %v", list, err)
	}
}

func TestRemoveTouchesOnlyPacks(t *testing.T) {
	store := pack.NewStore(filepath.Join(t.TempDir(), "packs"))
	if err := os.MkdirAll(store.Path("photos"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"", ".", "..", "photos", "../" + pack.Key("packs"), pack.Key("absent")} {
		if err := store.Remove(name); err == nil {
			t.Errorf("removed %q", name)
		}
	}
}

func TestTrimsAtOnceAllSucceed(t *testing.T) {
	store := pack.NewStore(t.TempDir())
	for i := range 50 {
		if err := os.Mkdir(store.Path(pack.Key("snapshot", i)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	var trims sync.WaitGroup
	for range 8 {
		trims.Go(func() {
			if err := store.Trim("snapshot", 7); err != nil {
				t.Error(err)
			}
		})
	}
	trims.Wait()
	if list, err := store.List(); len(list) != 7 {
		t.Errorf("got %v, %v", list, err)
	}
}
