package store

import (
	"testing"

	"github.com/rigs/rigs/gateway/store/redistest"
)

// start opens a Store on a Redis of the test's own.
func start(t *testing.T) *Store {
	t.Helper()
	s, err := Open(t.Context(), redistest.Start(t).URL)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
