package shim

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rigs/rigs/shim/rig"
)

func TestAdmissionRefusesOrQueues(t *testing.T) {
	size := rig.Size{MemoryMB: 600}
	for remedy, limit := range map[string]func(*capacity){
		"--memory-budget":     func(c *capacity) { c.budget = 150 << 20 },
		"--memory-overcommit": func(c *capacity) { c.maxConfigured = 1000 << 20 },
	} {
		synctest.Test(t, func(t *testing.T) {
			c, err := newCapacity(Options{DataDir: t.TempDir(), MemoryBudget: 1 << 40, Overcommit: 100})
			if err != nil {
				t.Fatal(err)
			}
			limit(c)
			first, err := c.admit(t.Context(), size, time.Now(), nil)
			if err != nil {
				t.Fatal(err)
			}
			_, err = c.admit(t.Context(), size, time.Now().Add(time.Minute), func() {})
			if !rig.HasCode(err, rig.NoCapacity) || !strings.Contains(err.Error(), remedy) {
				t.Errorf("got %v, want no_capacity naming %s", err, remedy)
			}
			_, err = c.admit(t.Context(), rig.Size{MemoryMB: 6000}, time.Now().Add(time.Minute), func() { t.Error("queued a rig that can never fit") })
			if !rig.HasCode(err, rig.NoCapacity) {
				t.Errorf("got %v, want no_capacity", err)
			}
			if _, err := c.admit(t.Context(), size, time.Now().Add(time.Minute), func() { c.release(first) }); err != nil {
				t.Errorf("after room was made: %v", err)
			}
		})
	}
}
