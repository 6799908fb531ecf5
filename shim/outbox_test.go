package shim

import (
	"testing"

	"github.com/rigs/rigs/shim/link"
)

func TestOutboxKeepsWhatWasNotAcknowledged(t *testing.T) {
	o := newOutbox()
	for seq := range int64(maxReportOutcomes + 1) {
		o.addOutcome(link.Outcome{Seq: seq})
	}
	o.addStatus(link.Status{Revision: 2})
	var lost, first, second, third link.HostReport
	o.fill(&lost)
	o.fill(&first)
	if len(first.Outcomes) != maxReportOutcomes || len(first.Statuses) != 0 || !o.acknowledge(first) {
		t.Fatalf("first report: %d outcomes, statuses %v", len(first.Outcomes), first.Statuses)
	}
	o.fill(&second)
	o.addStatus(link.Status{Revision: 3})
	if len(second.Outcomes) != 1 || second.Outcomes[0].Seq != maxReportOutcomes || len(second.Statuses) != 1 || !o.acknowledge(second) {
		t.Fatalf("second report: %+v", second)
	}
	o.fill(&third)
	if len(third.Outcomes) != 0 || len(third.Statuses) != 1 || third.Statuses[0].Revision != 3 || o.acknowledge(third) {
		t.Fatalf("third report: %+v", third)
	}
}
