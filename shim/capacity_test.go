package shim

import (
	"strings"
	"testing"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// claimFor makes a claim that counts as residentMB until it is measured.
func claimFor(t *testing.T, workspace, id string, residentMB int, evict bool) *claim {
	t.Helper()
	request := link.OpenRequest{Ref: link.Ref{Workspace: workspace, ID: id}, Size: rig.Size{MemoryMB: residentMB * link.FreshShare}, Evict: evict}
	in, err := newInstance(request, func(link.Status) {})
	if err != nil {
		t.Fatal(err)
	}
	return newClaim(in)
}

func hostOf(budgetMB, configuredMB uint64) *capacity {
	return &capacity{budget: budgetMB << 20, maxConfigured: configuredMB << 20, claims: map[*claim]struct{}{}}
}

func TestAdmissionNamesTheLimit(t *testing.T) {
	for remedy, c := range map[string]*capacity{"--memory-budget": hostOf(150, 1<<20), "--memory-overcommit": hostOf(1<<20, 1000)} {
		first, second := claimFor(t, "a", "first", 100, false), claimFor(t, "a", "second", 100, true)
		if err := c.admit(first); err != nil {
			t.Fatal(err)
		}
		if err := c.admit(second); !rig.HasCode(err, rig.NoCapacity) || !strings.Contains(err.Error(), remedy) {
			t.Errorf("got %v, want no_capacity naming %s", err, remedy)
		}
		first.in.close(rig.Requested)
		if err := c.admit(second); err != nil {
			t.Errorf("after room was made: %v", err)
		}
	}
}
