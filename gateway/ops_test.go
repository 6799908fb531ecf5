package gateway_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func TestAStopFailsReadinessFirstAndLetsRequestsFinish(t *testing.T) {
	w := newWorld(t)
	config := w.config()
	config.ShutdownGrace = 25 * time.Second
	leaving := w.addGateway(config)
	r, admin := w.agent.open(""), w.admin.via(leaving)
	shell, events := admin.shell(r), admin.events()
	started, finish := make(chan struct{}), make(chan struct{})
	w.peer.scriptAct(func(context.Context, link.ActRequest, *wire.Stream) error {
		close(started)
		<-finish
		return nil
	})
	acting := async(func() reply { return admin.act(r, execTrue) })
	receive(t, started)

	stopped := async(func() reply { leaving.stop(); return reply{} })
	eventually(t, "readiness fails", func() bool { return admin.do("GET /readyz", "").status == 503 })
	admin.do("GET /healthz", "").is(200)
	admin.get(r)
	expectClose(t, shell, websocket.StatusGoingAway)
	same(t, receive(t, events), schema.Event{})
	close(finish)
	receive(t, acting).is(200)
	receive(t, stopped)
}

func TestEveryAnswerHasItsOwnRequestID(t *testing.T) {
	w := newWorld(t)
	seen := map[string]bool{"": true, "mine": true}
	for _, route := range []string{"GET /healthz", "GET /v1/me", "GET /v1/rigs/none", "GET /nowhere", "BREW /v1/me"} {
		answer := w.agent.do(route, "", "X-Request-ID", "mine")
		id := answer.header.Get("X-Request-ID")
		same(t, seen[id], false)
		seen[id] = true
		if answer.status != 200 {
			same(t, as[schema.Problem](answer, answer.status).RequestID, id)
		}
	}
}

func TestCallersCannotAddLabelValues(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.agent.act(r, execTrue).is(200)
	w.agent.do("GET /made-up", "").refused(404, rig.NotFound, "")
	w.agent.do("GET /v1/rigs/made-up", "").refused(404, rig.NotFound, "")
	metrics := w.operator.do("GET /metrics", "").body
	holds(t, metrics, `rigs_gateway_requests_total{method="POST",route="/v1/rigs/:id/actions",status="200"}`)
	for _, private := range []string{"made-up", r.ID, w.workspace} {
		same(t, strings.Contains(metrics, private), false)
	}
}
