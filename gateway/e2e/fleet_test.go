package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func TestKillingTheGatewayLosesNothing(t *testing.T) {
	t.Parallel()
	fleet := stacktest.Fleet(t, binaries, stacktest.ShortDir(t), hostFlags()...)
	m := open(t, fleet.Admin, schema.OpenRequest{ConversationID: "survivor"})
	m.run(t, "echo kept >/dev/shm/memory")
	before := m.settledLog(t)

	keyed := client.WithIdempotencyKey(t.Context(), "mid-action")
	slow := execAction("echo ran >>runs; until [ -e go-on ]; do sleep 0.1; done; echo finished")
	first := make(chan error, 1)
	go func() {
		_, err := m.api.Act(keyed, m.ID, slow, nil)
		first <- err
	}()
	m.run(t, "until [ -e runs ]; do sleep 0.1; done")
	fleet.Gateway.Kill()
	if err := <-first; err == nil {
		t.Fatal("the action answered with no gateway")
	}
	assert.NilError(t, fleet.StartGateway(t.Context()))

	if again := open(t, fleet.Admin, schema.OpenRequest{ConversationID: "survivor"}); again.ID != m.ID {
		t.Fatalf("the conversation's rig went from %s to %s", m.ID, again.ID)
	}
	m.run(t, "touch go-on")
	// Nobody has asked again, so only the shim can have brought this outcome.
	after := m.settledLog(t)
	if diff := cmp.Diff(before, after[:len(before)]); diff != "" || len(after) != len(before)+3 {
		t.Errorf("the log went from %d rows to %d, want 3 more (-before +after):\n%s", len(before), len(after), diff)
	}

	retried := expect.OK(m.api.Act(keyed, m.ID, slow, nil)).In(t)
	expect.Text(t, fmt.Sprint(retried.Data), "stdout:finished")
	if !slices.ContainsFunc(after, func(e schema.LogEntry) bool { return e.Seq == retried.Seq && e.Outcome == rig.OutcomeOK }) {
		t.Errorf("the retry is row %d, which is not a success in %+v", retried.Seq, after)
	}
	if got := m.run(t, "cat runs /dev/shm/memory"); got != "ran\nkept" {
		t.Errorf("the rig holds %q, want one run and its memory", got)
	}

	assert.NilError(t, fleet.Shim.Stop())
	if got := m.await(t, rig.Closed).CloseReason; got != rig.ServerShutdown {
		t.Errorf("after its shim stopped, the rig's close reason is %s", got)
	}
}
