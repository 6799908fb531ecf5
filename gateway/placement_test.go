package gateway_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// fillUp makes the host refuse rigs, unless it may evict and can. It counts the offers.
func (p *peer) fillUp(canEvict bool) *atomic.Int64 {
	asked := new(atomic.Int64)
	p.scriptOpen(func(_ context.Context, request link.OpenRequest) (link.Status, error) {
		if asked.Add(1); !canEvict || !request.Evict {
			return link.Status{}, rig.Errorf(rig.NoCapacity, "full")
		}
		return link.Status{Revision: 2, Phase: rig.Ready}, nil
	})
	return asked
}

func (p *peer) reportFree(freeMB int) {
	p.host.FreeMemoryMB = freeMB
	p.roll()
}

func TestPlacementPrefersTheConversationThenThePackWhileThereIsRoom(t *testing.T) {
	w := newWorld(t)
	browser := func(conversation string) string {
		return as[rig.Rig](w.agent.do("POST /v1/rigs", fmt.Sprintf(`{"surface":"browser","conversation_id":%q}`, conversation)), 201).Host
	}
	w.agent.open(`"conversation_id":"together"`)
	w.agent.open(`"conversation_id":"apart"`)
	w.peer.reportFree(3000)
	w.addPeer("roomy", 90000)
	warm := w.addPeer("warm", 0)
	warm.host.Cached = []link.Cached{{Model: offers[2].Model, Backend: "qemu-kvm"}}
	warm.reportFree(5000)

	same(t, browser("together"), "host-a")
	same(t, w.agent.open("").Host, "roomy")
	w.peer.reportFree(2000)
	same(t, []string{browser("apart"), browser("c"), browser("d")}, []string{"warm", "warm", "roomy"})
}

func TestABurstSpreadsOverHosts(t *testing.T) {
	w := newWorld(t)
	hosts := []*peer{w.peer, w.addPeer("host-b", 9000), w.addPeer("host-c", 9000)}
	w.peer.reportFree(9000)
	var replies []<-chan reply
	for range 30 {
		replies = append(replies, async(func() reply { return w.agent.do("POST /v1/rigs", terminalWith("")) }))
	}
	for _, pending := range replies {
		receive(t, pending).is(201)
	}
	for _, host := range hosts {
		same(t, len(host.opens()), 10)
	}
}

func TestARefusalTriesTheNextHostBeforeAnyEvicts(t *testing.T) {
	w := newWorld(t)
	best := w.addPeer("best", 9000)
	best.fillUp(true)
	w.peer.reportFree(0)
	moved := w.agent.open("")
	same(t, []string{moved.Host, w.agent.get(moved).Host}, []string{"host-a", "host-a"})
	same(t, w.peer.opens()[0].Evict, false)
	w.agent.act(moved, execTrue).is(200)
	best.host.Boot = "second"
	best.roll()
	same(t, w.agent.state(moved), "ready ")

	w.peer.fillUp(false)
	same(t, w.agent.open("").Host, "best")
	best.fillUp(false)
	w.agent.do("POST /v1/rigs", terminalWith("")).refused(503, rig.NoCapacity, "")
	same(t, len(w.agent.list("")), 2)
}

func TestAnOpenWaitsForRoomOnAnyHost(t *testing.T) {
	w := newWorld(t)
	w.peer.fillUp(false)
	queue := func() (pending <-chan reply, waiting rig.Rig) {
		pending = async(func() reply { return w.agent.do("POST /v1/rigs?wait=30", terminalWith("")) })
		eventually(t, "the rig waits", func() bool {
			ids := w.agent.list("phase=provisioning")
			if len(ids) > 0 {
				waiting = w.agent.get(rig.Rig{ID: ids[0]})
			}
			return waiting.Detail == "waiting for capacity"
		})
		return pending, waiting
	}
	pending, waiting := queue()
	w.agent.do("DELETE /v1/rigs/"+waiting.ID, "").is(200)
	same(t, receive(t, pending).refused(410, rig.RigClosed, "").CloseReason, rig.Requested)

	pending, waiting = queue()
	w.addPeer("new", 9000)
	opened := as[rig.Rig](receive(t, pending), 201)
	same(t, []string{opened.ID, opened.Host, opened.Detail}, []string{waiting.ID, "new", ""})
}

func TestAFullFleetIsNotAskedHostByHost(t *testing.T) {
	w := newWorld(t)
	w.peer.reportFree(0)
	counts := []*atomic.Int64{w.peer.fillUp(false)}
	for i := range 39 {
		counts = append(counts, w.addPeer(fmt.Sprint("full-", i), 0).fillUp(false))
	}
	w.agent.do("POST /v1/rigs", terminalWith("")).refused(503, rig.NoCapacity, "")
	var asked int64
	for _, count := range counts {
		asked += count.Load()
	}
	same(t, asked, 4+16)
	w.addPeer("new", 9000)
	same(t, as[rig.Rig](w.agent.do("POST /v1/rigs?wait=30", terminalWith("")), 201).Host, "new")
}
