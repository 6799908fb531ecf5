// Package expect holds the checks that the end-to-end tests share.
package expect

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/rig"
)

const (
	// Patience is long because emulated machines share few cores.
	Patience = 3 * time.Minute

	// Asking takes processor time from what is awaited, so the pauses grow.
	firstPause, longestPause = 10 * time.Millisecond, 250 * time.Millisecond
)

// Result holds what a call gave, until a test takes it: OK(call()).In(t).
type Result[T any] struct {
	Value T
	Err   error
}

// OK takes a call's two results.
func OK[T any](value T, err error) Result[T] { return Result[T]{value, err} }

// In gives the value, or ends the test.
func (r Result[T]) In(t testing.TB) T {
	t.Helper()
	if r.Err != nil {
		t.Fatal(r.Err)
	}
	return r.Value
}

// Same shows how two values differ, if they do.
func Same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Text wants each part in text.
func Text(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.4000s", part, text)
		}
	}
}

// Code wants an error with that code, and with each of the words.
func Code(t testing.TB, err error, code rig.Code, words ...string) {
	t.Helper()
	if !rig.HasCode(err, code) {
		t.Errorf("got error %#v, want the code %s", err, code)
		return
	}
	Text(t, err.Error(), words...)
}

// Success waits until try succeeds.
func Success(t testing.TB, what string, try func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// Eventually waits until done.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	Success(t, what, func() error {
		if !done() {
			return errors.New("it has not happened")
		}
		return nil
	})
}
