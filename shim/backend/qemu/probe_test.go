package qemu

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/shim/pack"
)

func TestTheProbeFailsAGuestThatDoesNotRun(t *testing.T) {
	b := New(Config{Accelerator: TCG, Packs: pack.NewStore(pack.DefaultDir()), GuestBinary: os.DevNull})
	progress := func(step string) { t.Log(step) }
	if _, err := b.probe(t.Context(), time.Minute, progress); err == nil || !strings.Contains(err.Error(), "the machine stopped") {
		t.Errorf("with no working init: got %v, want the machine's end", err)
	}
	if failure, err := b.probe(t.Context(), time.Millisecond, progress); !strings.Contains(failure, "hung") {
		t.Errorf("past the deadline: got %q, %v", failure, err)
	}
}

func TestOnlyAnOldHangIsForgotten(t *testing.T) {
	packs := pack.NewStore(t.TempDir())
	for _, c := range []struct {
		failure string
		age     time.Duration
		kept    bool
	}{{"hung", 0, true}, {"hung", 2 * hangMemory, false}, {"", 2 * hangMemory, true}} {
		key := pack.Key("probe", c.failure, c.age.String())
		verdict := packs.Path(key, verdictName)
		if err := errors.Join(os.Mkdir(packs.Path(key), 0o700), os.WriteFile(verdict, []byte(c.failure), 0o600), os.Chtimes(verdict, time.Time{}, time.Now().Add(-c.age))); err != nil {
			t.Fatal(err)
		}
		forgetOldHang(packs, key)
		if _, err := os.Stat(verdict); (err == nil) != c.kept {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
