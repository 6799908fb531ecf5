package gateway_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func (w *world) joinToken(body string, headers ...string) link.JoinToken {
	w.t.Helper()
	return must(link.ParseJoinToken(as[schema.NewJoinToken](w.operator.do("POST /v1/join-tokens", body, headers...), 201).Secret + "\r\n"))
}

func (w *world) join(token link.JoinToken, name string) (*certs.Identity, error) {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	return link.Join(ctx, []string{w.gateway.link}, token, name, filepath.Join(w.t.TempDir(), "host.pem"))
}

func (w *world) joinRefused(token link.JoinToken, name string, code rig.Code) {
	w.t.Helper()
	if _, err := w.join(token, name); !rig.HasCode(err, code) {
		w.t.Fatalf("joining as %s gave %v, want %s", name, err, code)
	}
}

func (w *world) usableJoinTokens() (ids []string) {
	for _, token := range as[schema.JoinTokenList](w.operator.do("GET /v1/join-tokens", ""), 200).Tokens {
		ids = append(ids, token.ID)
	}
	return ids
}

func (w *world) hosts() []schema.Host {
	return as[schema.HostList](w.operator.do("GET /v1/hosts", ""), 200).Hosts
}

func callAs[Req, Res any](t *testing.T, identity *certs.Identity, gateway *server, method wire.Method[Req, Res], request Req) error {
	dialer := link.NewDialer(identity, certs.Gateway)
	defer dialer.Close()
	session, err := dialer.Session(t.Context(), gateway.link, "")
	if err == nil {
		_, err = method.Call(t.Context(), session, request)
	}
	return err
}

func TestAJoinTokenWorksOnceOnAnyGateway(t *testing.T) {
	w := newWorld(t)
	first := w.gateway
	token := w.joinToken("", "Idempotency-Key", "k")
	same(t, w.usableJoinTokens(), []string{token.ID})
	w.gateway = w.addGateway(w.config())

	wrong := token
	wrong.Secret = strings.Repeat("0", len(token.Secret))
	w.joinRefused(wrong, "new", rig.Unauthenticated)
	w.joinRefused(token, "host-a", rig.Forbidden)

	var joined atomic.Int32
	var racers sync.WaitGroup
	for _, name := range []string{"b", "c", "d", "e"} {
		racers.Go(func() {
			if identity, err := w.join(token, name); err == nil && callAs(t, identity, first, link.Report, link.HostReport{}) == nil {
				joined.Add(1)
			}
		})
	}
	racers.Wait()
	same(t, joined.Load(), 1)
	same(t, w.joinToken("", "Idempotency-Key", "k"), token)
	w.joinRefused(token, "f", rig.Unauthenticated)
	same(t, w.usableJoinTokens(), nil)
	same(t, strings.Contains(w.stored(), token.Secret), false)
}

func TestAReusableJoinTokenEndsWhenRevokedOrExpired(t *testing.T) {
	w := newWorld(t)
	token, brief := w.joinToken(`{"reusable":true}`), w.joinToken(`{"reusable":true,"ttl_s":1}`)
	member := must(w.join(token, "b"))
	w.joinRefused(token, "b", rig.Forbidden)

	// The name is no more than a name.
	posing := must(w.join(token, "gateway"))
	dialer := link.NewDialer(posing, certs.Shim)
	defer dialer.Close()
	session, err := dialer.Session(t.Context(), w.peer.host.Address, "host-a")
	if err == nil {
		_, err = link.Denied.Call(t.Context(), session, link.Ref{})
	}
	same(t, err != nil, true)

	w.operator.do("DELETE /v1/join-tokens/"+token.ID, "").is(204)
	w.joinRefused(token, "d", rig.Unauthenticated)
	same(t, callAs(t, member, w.gateway, link.Report, link.HostReport{}), nil)
	eventually(t, "the brief token expires", func() bool { return w.usableJoinTokens() == nil })
	w.joinRefused(brief, "d", rig.Unauthenticated)
	w.operator.do("DELETE /v1/join-tokens/"+brief.ID, "").refused(404, rig.NotFound, "")
	w.operator.do("POST /v1/join-tokens", `{"ttl_s":0}`).refused(400, rig.Invalid, "ttl_s")
}

func TestAHostJoinsOnlyTheTokensFleet(t *testing.T) {
	w := newWorld(t)
	token, ours := w.joinToken(""), w.gateway
	other := w.config()
	other.Secret = []byte(strings.Repeat("x", 32))
	w.gateway = w.addGateway(other)
	_, err := w.join(token, "b")
	same(t, errors.Is(err, certs.ErrOtherFleet), true)
	w.gateway = ours
	must(w.join(token, "b"))
}

func TestAJoiningConnectionGetsOneShortMessage(t *testing.T) {
	w := newWorld(t)
	config := must(certs.NewApplicant("b", w.authority.Fingerprint())).ClientConfig()
	config.NextProtos = []string{"rigs-join/1"}
	conn := must(tls.Dial("tcp", w.gateway.link, config))
	defer conn.Close()
	// The head of a 16 MiB string, and 4 KiB in all.
	must(conn.Write(append([]byte{0x5a, 1, 0, 0, 0}, make([]byte, 4<<10-5)...)))
	holds(t, string(must(io.ReadAll(conn))), "unexpected EOF")
}

func TestARemovedHostIsRefusedBothWays(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	second := w.addGateway(w.config())
	started, cancelled := w.peer.hang()
	acting := async(func() reply { return w.agent.via(second).act(r, execTrue) })
	receive(t, started)

	w.operator.do("DELETE /v1/hosts/host-a", "").is(204)
	same(t, w.agent.state(r), "failed backendFailure")
	same(t, len(w.hosts()), 0)
	receive(t, cancelled)
	receive(t, acting).refused(409, rig.OutcomeUnknown, "")
	kept := must(w.peer.dialer.Session(t.Context(), w.gateway.link, ""))
	_, err := link.Report.Call(t.Context(), kept, link.HostReport{Renew: true})
	same(t, rig.HasCode(err, rig.Forbidden), true)
	w.operator.do("DELETE /v1/hosts/host-a", "").refused(404, rig.NotFound, "")

	// A new host takes the name, while the old one still answers at the address.
	heir := must(w.join(w.joinToken(""), "host-a"))
	same(t, callAs(t, heir, second, link.Report, link.HostReport{Host: w.peer.host}), nil)
	same(t, rig.HasCode(callAs(t, w.peer.identity, second, link.Report, link.HostReport{}), rig.Forbidden), true)
	w.agent.via(second).do("POST /v1/rigs", terminalWith("")).refused(503, rig.Unavailable, "")
	same(t, len(w.peer.opens()), 1)
}

func TestAHostSpeaksOnlyForItsOwnRigs(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	started, _ := w.peer.hang()
	async(func() reply { return w.agent.act(r, execTrue) })
	receive(t, started)
	before := w.agent.get(r)

	other := w.addPeer("host-b", 1)
	other.host.Address, other.host.Boot = w.peer.host.Address, "second"
	ack := other.report(link.HostReport{
		Roll: true, Live: []link.Ref{ref(r)}, Epochs: []link.Epoch{{Ref: ref(r), Epoch: 99}},
		Statuses: []link.Status{{Ref: ref(r), Revision: 99, Phase: rig.Closed, CloseReason: rig.Requested}},
		Outcomes: []link.Outcome{{Ref: ref(r), Seq: w.peer.acts()[0].Seq, Outcome: rig.OutcomeOK}},
	})
	same(t, ack, link.ReportAck{})
	same(t, w.agent.get(r), before)
	same(t, w.agent.outcomes(r), []string{schema.OutcomePending})
	same(t, w.peer.controlled().Epoch, 0)

	// Giving another's address does not put rigs there, and being removed takes none along.
	other.host.FreeMemoryMB = 9000
	other.roll()
	same(t, w.agent.open("").Host, "host-a")
	w.operator.do("DELETE /v1/hosts/host-b", "").is(204)
	same(t, w.agent.state(r), "ready ")
}

func TestADrainingHostGetsNoNewRigs(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open(`"conversation_id":"c"`)
	drain := func(body string) time.Time {
		return as[schema.Host](w.operator.do("POST /v1/hosts/host-a/drain", body), 200).DrainBy
	}
	deadline := drain("")
	same(t, time.Until(deadline).Round(10*time.Minute), time.Hour)
	w.agent.do("POST /v1/rigs", terminalWith("")).refused(503, rig.NoCapacity, "")
	same(t, as[rig.Rig](w.agent.do("POST /v1/rigs", terminalWith(`"conversation_id":"c"`)), 200).ID, r.ID)
	w.agent.act(r, execTrue).is(200)
	same(t, w.peer.roll().DrainBy, deadline)

	same(t, drain(`{"timeout_s":7200}`), deadline)
	sooner := drain(`{"timeout_s":60}`)
	same(t, sooner.Before(deadline), true)
	same(t, w.hosts()[0].DrainBy, sooner)

	w.peer.host.Boot = "second"
	same(t, w.peer.roll().DrainBy, time.Time{})
	w.agent.open("")
	w.peer.host.DrainBy = deadline
	w.peer.roll()
	w.agent.do("POST /v1/rigs", terminalWith("")).refused(503, rig.NoCapacity, "")
	w.operator.do("POST /v1/hosts/none/drain", "").refused(404, rig.NotFound, "")
}

func TestOnlyTheOperatorManagesHosts(t *testing.T) {
	w := newWorld(t)
	for _, route := range []string{
		"POST /v1/hosts/host-a/drain", "DELETE /v1/hosts/host-a",
		"POST /v1/join-tokens", "GET /v1/join-tokens", "DELETE /v1/join-tokens/any",
	} {
		w.admin.do(route, "").refused(403, rig.Forbidden, "")
		w.admin.with(w.joinToken("").Encode()).do(route, "").refused(401, rig.Unauthenticated, "")
	}
}
