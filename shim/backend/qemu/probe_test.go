package qemu

import (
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
