package gateway_test

import (
	"bytes"
	"testing"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

func (p *peer) remember(memory link.Memory) { locked(p, func() any { p.memory = &memory; return nil }) }

func TestTheFirstActionAfterAFailoverRestoresTheLog(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.agent.act(r, execTrue).is(200)
	entry := w.peer.acts()[0].Entry
	w.redis.Stop()
	w.redis.Resume()
	eventually(t, "Redis is back", func() bool { return w.agent.do("GET /readyz", "").status == 200 })
	w.peer.stop()
	w.agent.act(r, execTrue).refused(503, rig.Unavailable, "")
	w.admin.take(r, "").refused(503, rig.Unavailable, "")
	same(t, len(w.agent.log(r)), 1)

	w.peer.remember(link.Memory{
		Status: link.Status{Revision: 2, Phase: rig.Ready}, Egress: w.peer.opens()[0].Keepsake.Egress, LastSeq: 5,
		Rows: []link.Row{
			{Seq: 1, Entry: []byte(`{"action":"rewritten"}`)}, {Seq: 3, Entry: entry}, {Seq: 3, Outcome: rig.OutcomeOK},
			{Seq: 4, Entry: []byte("{")}, {Seq: 5, Entry: entry},
		},
	})
	w.peer.start()
	same(t, as[rig.Result](w.agent.act(r, execTrue), 200).Seq, 6)
	var rows []string
	for _, row := range w.agent.log(r) {
		rows = append(rows, row.Action+" "+row.Outcome)
	}
	same(t, rows, []string{"exec ok", "lost_row outcome_unknown", "exec ok", "lost_row outcome_unknown", "exec " + schema.OutcomePending, "exec ok"})
}

func TestAHostRestoresOnlyItsOwnRigs(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	keepsake := w.peer.opens()[0].Keepsake
	genuine := link.Memory{Origin: keepsake.Origin, Egress: keepsake.Egress, Status: link.Status{Revision: 2, Phase: rig.Ready}}
	offer := func(p *peer, ref link.Ref, memory link.Memory) link.Restoration {
		p.remember(memory)
		return p.report(link.HostReport{Roll: true, Lineages: map[string][]link.Ref{"": {ref}}}).Restoration
	}
	other, unknown := w.addPeer("host-b", 1), link.Restoration{Unknown: []link.Ref{ref(r)}}
	same(t, offer(other, ref(r), genuine), unknown)

	made, forged := link.Ref{Workspace: w.workspace, ID: "rig-made-up"}, genuine
	forged.Origin.Facts = bytes.ReplaceAll(genuine.Origin.Facts, []byte(r.ID), []byte(made.ID))
	same(t, offer(w.peer, made, forged).Unknown, []link.Ref{made})
	same(t, offer(w.peer, made, genuine).Unknown, []link.Ref{made})

	keys := "rigs:{" + w.workspace + "}:"
	same(t, w.redis.Client.Del(t.Context(), keys+"rig:"+r.ID, keys+"rig_sessions").Val(), 2)
	same(t, offer(other, ref(r), genuine), unknown)
	same(t, len(offer(w.peer, ref(r), genuine).Restored), 1)
	same(t, w.agent.get(r), r)
}
