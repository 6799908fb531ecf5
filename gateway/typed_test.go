package gateway_test

import (
	"testing"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func TestRequestsAsPeopleTypeThem(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open(`"conversation_id":"c"`)
	w.agent.open("")
	same(t, as[rig.Rig](w.agent.do("POST /v1/rigs", terminalWith(`"conversation_id":" c\r\n"`)), 200).ID, r.ID)
	for _, query := range []string{"conversation=c", "Conversation_ID=c%20"} {
		same(t, w.agent.list(query), []string{r.ID})
	}
	w.agent.do("GET /v1/rigs?conversation=c&conversation_id=d", "").refused(400, rig.Invalid, "conversation")

	egress := "/v1/rigs/" + r.ID + "/egress"
	read := w.admin.do("GET "+egress, "")
	same(t, as[schema.EgressState](w.admin.do("PUT "+egress, read.body), 200).Allow, as[schema.EgressState](read, 200).Allow)

	same(t, len(as[schema.RigList](w.agent.do("DELETE /v1/conversations/c%0D", ""), 200).Rigs), 1)
}
