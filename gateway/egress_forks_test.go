package gateway_test

import (
	"context"
	"testing"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func (p *peer) fork(ctx context.Context, request link.ForkRequest, _ *wire.Stream) (statuses []link.Status, err error) {
	for _, child := range request.Children {
		status, err := p.open(ctx, child, nil)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func (u user) fork(r rig.Rig) rig.Rig {
	return as[schema.RigList](u.do("POST /v1/rigs/"+r.ID+"/fork", "{}"), 201).Rigs[0]
}

func TestAWithdrawnHostLeavesForks(t *testing.T) {
	w := newWorld(t)
	root := w.agent.open("")
	w.admin.putEgress(root, `{"allow":["*.a.example","b.example","c.example"]}`).is(200)
	child, sibling := w.agent.fork(root), w.agent.fork(root)
	grandchild := w.agent.fork(child)
	w.admin.putEgress(grandchild, `{"allow":["*.a.example","b.example","own.example"]}`).is(200)

	// A closed link in the line hides nothing, nor does a conversation out of the person's reach.
	w.agent.do("DELETE /v1/rigs/"+child.ID, "").is(200)
	person := w.admin.mint(`{"name":"p","kind":"human","conversation_id":"` + root.ConversationID + `"}`)
	person.putEgress(root, `{"allow":["x.a.example","c.example","new.example"],"deny":["d.example"]}`).is(200)
	same(t, w.peer.allowlist(grandchild), link.Egress{Revision: 3, Allow: []string{"own.example", "x.a.example"}, Deny: []string{"d.example"}})
	same(t, w.peer.allowlist(sibling).Allow, []string{"c.example", "x.a.example"})

	w.admin.putEgress(sibling, `{"allow":[]}`).is(200)
	same(t, w.peer.allowlist(grandchild).Revision, 3)

	w.peer.scriptOpen(func(context.Context, link.OpenRequest) (link.Status, error) {
		w.agent.putEgress(root, `{"allow":["c.example"],"deny":["d.example"]}`)
		return link.Status{Revision: 2, Phase: rig.Ready}, nil
	})
	same(t, w.peer.allowlist(w.agent.fork(root)).Allow, []string{"c.example"})
}
