package autoscale

import (
	"slices"
	"testing"
	"time"
)

const (
	metrics   = "{Rigs [{FreeMemory Bytes 1000 [{AutoScalingGroupName rigs-hosts}]} {MemoryBudget Bytes 4000 [{AutoScalingGroupName rigs-hosts}]}]}"
	heartbeat = "RecordLifecycleActionHeartbeat"
	complete  = "CompleteLifecycleAction"
)

type host struct{ drains chan time.Time }

func (h host) Drain(deadline time.Time)   { h.drains <- deadline }
func (host) Memory() (free, total uint64) { return 1000, 4000 }

// serve runs a member for as long as during does.
func serve(t *testing.T, during func(host)) {
	member, err := New(t.Context(), group, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	member.poll, member.beat = 10*time.Millisecond, 10*time.Millisecond
	h := host{drains: make(chan time.Time, 1)}
	if err := member.Run(t.Context(), h, func() error { during(h); return nil }); err != nil {
		t.Error(err)
	}
}

func TestTerminationWaitsForTheDrain(t *testing.T) {
	aws := startStandIn(t)
	serve(t, func(h host) {
		aws.await(metrics)
		aws.enter("Terminated")
		aws.await(heartbeat)
		if len(h.drains) == 0 || time.Until(<-h.drains).Round(10*time.Minute) != time.Hour {
			t.Error("the host was not given an hour to drain")
		}
		if slices.Contains(aws.heard(), complete) {
			t.Error("the hook was completed while the host served")
		}
	})
	if !slices.Contains(aws.heard(), complete) {
		t.Error("the hook was not completed")
	}
}

func TestOtherStatesNeitherDrainNorComplete(t *testing.T) {
	aws := startStandIn(t)
	serve(t, func(h host) {
		for _, state := range []string{"", "InService", "Standby"} {
			aws.enter(state)
			aws.await(metrics)
		}
		if len(h.drains) > 0 {
			t.Error("the host was drained")
		}
	})
	if calls := slices.Compact(aws.heard()); !slices.Equal(calls, []string{metrics}) {
		t.Errorf("AWS heard %v", calls)
	}
}
