package shim

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

func heldBy(holder string, epoch int64, private bool) link.Control {
	return link.Control{Epoch: epoch, Holder: holder, Name: "human:ann", Private: private}
}

func TestFenceRefusesWhatWasAdmittedBeforeATakeover(t *testing.T) {
	f := newFence(func(_, _ link.Control) {})
	for _, control := range []link.Control{heldBy("ann", 2, false), heldBy("", 1, false), heldBy("", 3, false)} {
		if err := f.set(t.Context(), control); err != nil {
			t.Fatal(err)
		}
		err := f.guard(t.Context(), link.Actor{ID: "bot"}, rig.Mutate, func(context.Context) error { return nil })
		if !rig.HasCode(err, rig.ControlHeld) {
			t.Errorf("after epoch %d, a late mutation got %v", control.Epoch, err)
		}
	}
}

func TestTakeoverWaitsForBarredCallsAndTheHandOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		steps, unwind := make(chan string, 10), make(chan struct{})
		f := newFence(func(_, _ link.Control) { steps <- "hand over" })
		want := func(expected ...string) {
			t.Helper()
			synctest.Wait()
			var got []string
			for len(steps) > 0 {
				got = append(got, <-steps)
			}
			if strings.Join(got, ", ") != strings.Join(expected, ", ") {
				t.Fatalf("got %q, want %q", got, expected)
			}
		}
		for _, access := range []rig.Access{rig.Mutate, rig.Observe} {
			go func() {
				err := f.guard(t.Context(), link.Actor{ID: "bot"}, access, func(ctx context.Context) error {
					<-ctx.Done()
					<-unwind
					steps <- string(access)
					return ctx.Err()
				})
				if !rig.HasCode(err, rig.ControlHeld) {
					t.Errorf("%s ended with %v", access, err)
				}
			}()
		}
		want()
		for epoch, barred := range []rig.Access{rig.Mutate, rig.Observe} {
			// The holder's first action brings the news itself.
			ann := link.Actor{ID: "ann", Control: heldBy("ann", int64(epoch+1), barred == rig.Observe)}
			go func() {
				_ = f.guard(t.Context(), ann, rig.Mutate, func(context.Context) error { steps <- "ann"; return nil })
			}()
			want()
			unwind <- struct{}{}
			want(string(barred), "hand over", "ann")
		}
	})
}

func TestSafeName(t *testing.T) {
	for name, want := range map[string]string{
		"résumé 1.pdf": "résumé 1.pdf", "../../.bashrc": "bashrc", `C:\docs\a.txt`: "a.txt", "-rf": "rf", "..": "file", "a/": "file",
		"a\nb\u202e\xff.txt": "a_b__.txt", strings.Repeat("é", 200) + ".js": strings.Repeat("é", 118) + ".js",
	} {
		if got := safeName(name); got != want {
			t.Errorf("safeName(%q) = %q, want %q", name, got, want)
		}
	}
}
