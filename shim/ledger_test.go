package shim

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

func TestRetriesJoinTheRunningAction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, finish := newLedger(), make(chan struct{})
		var runs atomic.Int32
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				result, err := l.once(t.Context(), link.ActRequest{Seq: 1, Key: "k"}, func() ([]byte, error) {
					runs.Add(1)
					<-finish
					return []byte("result"), nil
				})
				if string(result) != "result" {
					t.Errorf("got %q, %v", result, err)
				}
			})
		}
		synctest.Wait()
		close(finish)
		if callers.Wait(); runs.Load() != 1 {
			t.Errorf("ran %d times", runs.Load())
		}
	})
}

func TestNothingRunsTwice(t *testing.T) {
	l := newLedger()
	failure := rig.Errorf(rig.ActionFailed, "no such file")
	_, _ = l.once(t.Context(), link.ActRequest{Seq: 70, Key: "failed"}, func() ([]byte, error) { return nil, failure })
	long := rig.Errorf(rig.ActionFailed, "no such file: %4096s", "x")
	_, _ = l.once(t.Context(), link.ActRequest{Seq: 71, Key: "long"}, func() ([]byte, error) { return nil, long })
	for seq := range int64(3) {
		request := link.ActRequest{Seq: seq, Key: fmt.Sprint("big", seq)}
		if _, err := l.once(t.Context(), request, func() ([]byte, error) { return make([]byte, keptResultBytes), nil }); err != nil {
			t.Fatal(err)
		}
	}
	for _, tc := range []struct {
		request link.ActRequest
		outcome string
	}{
		{link.ActRequest{Seq: 70, Key: "failed"}, "action_failed"},
		{link.ActRequest{Seq: 70}, "unavailable"},
		{link.ActRequest{Seq: 71, Key: "long"}, "outcome_unknown"},
		{link.ActRequest{Seq: 0, Key: "big0"}, "outcome_unknown"},
		{link.ActRequest{Seq: 9, Key: "big2"}, "ok"},
		{link.ActRequest{Seq: 2, Key: "big2", Fingerprint: "other"}, "invalid"},
	} {
		_, err := l.once(t.Context(), tc.request, func() ([]byte, error) {
			t.Errorf("%+v ran again", tc.request)
			return nil, errors.ErrUnsupported
		})
		if got := rig.Outcome(err); got != tc.outcome {
			t.Errorf("%+v: got %s, want %s", tc.request, got, tc.outcome)
		}
	}
}

func TestRetryRunsWhatWasTurnedAway(t *testing.T) {
	for _, code := range []rig.Code{rig.RateLimited, rig.StillProvisioning} {
		l, request := newLedger(), link.ActRequest{Seq: 1, Key: "k"}
		if _, err := l.once(t.Context(), request, func() ([]byte, error) { return nil, rig.Errorf(code, "not now") }); !rig.HasCode(err, code) {
			t.Fatalf("got %v, want %s", err, code)
		}
		if result, err := l.once(t.Context(), request, func() ([]byte, error) { return []byte("ran"), nil }); string(result) != "ran" {
			t.Errorf("after %s: got %q, %v", code, result, err)
		}
	}
}

func TestKeyedActionsThatShareARowEachRunOnce(t *testing.T) {
	l, runs := newLedger(), 0
	for _, request := range []link.ActRequest{
		{Seq: 1, Key: "b", Extends: true}, {Seq: 1, Key: "a"}, {Seq: 1, Key: "c", Extends: true}, {Seq: 1, Key: "b", Extends: true},
	} {
		if _, err := l.once(t.Context(), request, func() ([]byte, error) { runs++; return nil, nil }); err != nil {
			t.Fatal(err)
		}
	}
	if runs != 3 {
		t.Errorf("ran %d actions, want 3", runs)
	}
}
