package pack

import (
	"strings"
	"testing"
)

func TestAPackInUseCannotBeRemoved(t *testing.T) {
	store, key := NewStore(t.TempDir()), Key("tools-v1")
	dir, err := store.Ensure(t.Context(), key, nil, func(string, Progress) error { return nil })
	if err == nil {
		err = hold(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := store.Remove(key); err == nil || !strings.Contains(err.Error(), "stop it first") {
		t.Errorf("got %v, want a refusal", err)
	}
}
