package pack

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func emptyRoot(dir string, _ Progress) error {
	return os.WriteFile(filepath.Join(dir, rootTar), nil, 0o600)
}

func TestAPackInUseCannotBeRemoved(t *testing.T) {
	store, key := NewStore(t.TempDir()), Key("tools-v1")
	p, err := store.ensurePack(t.Context(), key, Recipe{}, nil, emptyRoot)
	if err != nil {
		t.Fatal(err)
	}
	if err := store.Remove(key); err == nil || !strings.Contains(err.Error(), "stop it first") {
		t.Errorf("got %v, want a refusal", err)
	}
	runtime.KeepAlive(p)
	for deadline := time.Now().Add(time.Minute); store.Remove(key) != nil; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the pack is still held, and nothing refers to it")
		}
	}
}

func TestCollectRemovesOnlyUnusedPacks(t *testing.T) {
	store := NewStore(t.TempDir())
	add := func(key string, age time.Duration, build Builder) string {
		dir, err := store.Ensure(t.Context(), key, nil, build)
		if err == nil {
			err = os.Chtimes(dir, time.Time{}, time.Now().Add(-age))
		}
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	held, err := store.ensurePack(t.Context(), Key("held"), Recipe{}, nil, emptyRoot)
	if err != nil {
		t.Fatal(err)
	}
	add(Key("held"), 2*unusedLimit, emptyRoot)
	add(Key("kernel"), 2*unusedLimit, func(string, Progress) error { return nil })
	add(Key("recent"), unusedLimit/2, emptyRoot)
	for i := range keptCustom {
		add(Key(customLabel+"tools", i), time.Minute, emptyRoot)
	}
	want := []string{add(Key(customLabel+"tools"), time.Hour, emptyRoot), add(Key("stale"), 2*unusedLimit, emptyRoot)}

	removed, err := store.Collect()
	if diff := cmp.Diff(want, removed); err != nil || diff != "" {
		t.Errorf("got %v, and removed:\n%s", err, diff)
	}
	left, err := store.List()
	if err != nil || len(left) != keptCustom+3 || left[0].Name != Key("held") {
		t.Errorf("got %v, %v; want the held pack to count as just used", left, err)
	}
	runtime.KeepAlive(held)
}

func TestCollectRemovesOnlyAbandonedDrafts(t *testing.T) {
	store := NewStore(t.TempDir())
	abandoned := store.Path("." + Key("killed") + draftSuffix)
	_, err := store.Ensure(t.Context(), Key("running"), nil, func(dir string, progress Progress) error {
		err := os.Mkdir(abandoned, 0o700)
		if err == nil {
			_, err = store.Collect()
		}
		return errors.Join(err, emptyRoot(dir, progress))
	})
	if _, gone := os.Stat(abandoned); err != nil || gone == nil {
		t.Errorf("the running build got %v, and the abandoned one %v", err, gone)
	}
}
