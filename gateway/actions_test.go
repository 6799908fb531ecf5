package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func TestAnActionIsLoggedBeforeItRuns(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	during := make(chan []string, 1)
	w.peer.scriptAct(func(context.Context, link.ActRequest, *wire.Stream) error {
		during <- w.agent.outcomes(r)
		return nil
	})
	same(t, w.agent.act(r, execTrue).body, `{"seq":1,"action":"exec","text":"done","data":{"big":9007199254740993}}`)
	same(t, receive(t, during), []string{"pending"})
	entry := w.agent.log(r)[0]
	same(t, []string{entry.Principal, entry.TokenID, entry.Action, entry.Outcome}, []string{"agent:bot", w.agent.me().ID, "exec", "ok"})

	var args rig.ExecArgs
	same(t, wire.Unmarshal(w.peer.acts()[0].Args, &args), nil)
	same(t, args, rig.ExecArgs{Command: "true", TimeoutS: 60})
}

func TestAnActionCostsTwoScripts(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.agent.act(r, execTrue).is(200)
	same(t, w.redis.Client.ConfigResetStat(t.Context()).Err(), nil)
	w.agent.act(r, execTrue).is(200)
	stats := w.redis.Client.Info(t.Context(), "commandstats").Val()
	holds(t, stats, "cmdstat_evalsha:calls=2,")
	// Reading a token or a row takes an HGETALL. The lease sweep may add one.
	same(t, regexp.MustCompile(`cmdstat_hgetall:calls=[2-9]`).MatchString(stats), false)
}

func TestTheLogConcealsText(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	lookalike := strings.Repeat("A", 26) + strings.Repeat("0a", 32)
	body := `{"action":"exec","command":"curl -u hunter2","stdin":"hunter2","env":{"PIN":"hunter2"},"cwd":"` + lookalike + `"}`
	w.agent.act(r, body).is(200)
	w.agent.act(r, body).is(200)
	hashes := map[any]bool{}
	for _, entry := range w.agent.log(r) {
		same(t, []any{entry.Args["program"], entry.Args["cwd"]}, []any{"curl", lookalike})
		for _, field := range []any{entry.Args["stdin"], entry.Args["env"].(map[string]any)["PIN"]} {
			hash := field.(map[string]any)["hash"]
			same(t, field, any(map[string]any{"length": 7.0, "hash": hash}))
			same(t, len(hash.(string)), 40)
			hashes[hash] = true
		}
	}
	same(t, len(hashes), 4)
	same(t, strings.Contains(w.stored(), "hunter2"), false)
}

func TestLogCommandsTakesEffectAtOnceOnEveryGateway(t *testing.T) {
	w := newWorld(t)
	r, other := w.agent.open(""), w.agent.via(w.addGateway(w.config()))
	for i, keep := range []bool{false, true, false} {
		w.admin.do("PATCH /v1/settings", fmt.Sprintf(`{"log_commands":%t}`, keep)).is(200)
		command := fmt.Sprint("echo phrase-", i)
		other.act(r, `{"action":"exec","command":"`+command+`"}`).is(200)
		same(t, w.agent.log(r)[i].Args["command"] == command, keep)
		same(t, strings.Contains(w.stored(), command), keep)
	}
}

func TestRefusedActionsLeaveNoRow(t *testing.T) {
	w := newWorld(t)
	w.peer.scriptOpen(func(context.Context, link.OpenRequest) (link.Status, error) {
		return link.Status{Revision: 1, Phase: rig.Provisioning, Detail: "building the pack"}, nil
	})
	r := w.agent.open("")
	holds(t, w.agent.act(r, execTrue).refused(409, rig.StillProvisioning, "").Detail, "building the pack")
	w.peer.status(r, 2, rig.Ready, "")
	w.agent.act(r, `{"action":"exec"}`).refused(400, rig.Invalid, "command")
	w.agent.act(r, `{"actions":[`+execTrue+`,{"action":"fly"}]}`).refused(400, rig.Invalid, "actions[1].action")
	w.agent.do("DELETE /v1/rigs/"+r.ID, "").is(200)
	same(t, w.agent.act(r, execTrue).refused(410, rig.RigClosed, "").CloseReason, rig.Requested)
	w.agent.act(r, `{"actions":[`+execTrue+`]}`).refused(410, rig.RigClosed, "")
	w.agent.act(r, execTrue, "Accept", schema.NDJSON).refused(410, rig.RigClosed, "")
	same(t, len(w.agent.log(r))+len(w.peer.acts()), 0)
}

func TestABatchStopsAtItsFirstFailure(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.peer.scriptAct(func(_ context.Context, request link.ActRequest, _ *wire.Stream) error {
		if request.Verb == "read_file" {
			return rig.Errorf(rig.ActionFailed, "no file \xff")
		}
		return nil
	})
	const failing = `{"action":"read_file","path":"x"}`
	results := as[schema.BatchResult](w.agent.act(r, `{"actions":[`+execTrue+`,`+failing+`,`+execTrue+`]}`), 200).Results
	same(t, results[1:], []schema.Step{{Result: rig.Result{Seq: 2, Action: "read_file"}, Error: rig.Errorf(rig.ActionFailed, "no file \uFFFD")}})
	w.agent.act(r, `{"actions":[`+failing+`]}`).is(200)
	w.agent.act(r, failing).refused(422, rig.ActionFailed, "")
	same(t, w.agent.outcomes(r), []string{"ok", "action_failed", "action_failed", "action_failed"})
}

func TestARetryKeepsItsRow(t *testing.T) {
	w := newWorld(t)
	r, other := w.agent.open(""), w.agent.via(w.addGateway(w.config()))
	const batch = `{"actions":[` + execTrue + `,` + execTrue + `]}`
	w.agent.act(r, batch, "Idempotency-Key", "k").is(200)
	other.act(r, batch, "Idempotency-Key", "k").is(200)
	acts := w.peer.acts()
	same(t, acts[2:], acts[:2])
	same(t, acts[0].Key == acts[1].Key, false)
	w.agent.act(r, execTrue, "Idempotency-Key", "k").refused(400, rig.Invalid, "Idempotency-Key")
	same(t, as[rig.Result](w.admin.act(r, execTrue, "Idempotency-Key", "k"), 200).Seq, 3)
}

func TestTheLogPages(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.agent.act(r, `{"actions":[`+strings.Repeat(execTrue+",", 99)+execTrue+`]}`).is(200)
	first := as[schema.Log](w.agent.do("GET /v1/rigs/"+r.ID+"/log?limit=60", ""), 200)
	rest := as[schema.Log](w.agent.do("GET /v1/rigs/"+r.ID+"/log?limit=40&cursor="+first.Next, ""), 200)
	same(t, []int64{first.Entries[59].Seq, rest.Entries[0].Seq, rest.Entries[39].Seq}, []int64{60, 61, 100})
	same(t, rest.Next, "")
}

func TestNothingRunsWithoutRedis(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.agent.act(r, execTrue).is(200)
	w.redis.Stop()
	w.agent.act(r, execTrue).refused(503, rig.Unavailable, "")
	w.agent.do("GET /v1/rigs", "").refused(503, rig.Unavailable, "")
	w.agent.do("GET /readyz", "").refused(503, rig.Unavailable, "")
	w.agent.do("GET /healthz", "").is(200)
	same(t, len(w.peer.acts()), 1)
	w.redis.Resume()
	eventually(t, "the gateway is ready", func() bool { return w.agent.do("GET /readyz", "").status == 200 })
	same(t, as[rig.Result](w.agent.act(r, execTrue), 200).Seq, 2)
}

func TestOutcomesSurviveABrokenLink(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	started, _ := w.peer.hang()
	pending := async(func() reply { return w.agent.act(r, execTrue) })
	receive(t, started)
	w.peer.stop()
	receive(t, pending).refused(409, rig.OutcomeUnknown, "")
	w.agent.act(r, execTrue, "Idempotency-Key", "k").refused(503, rig.Unavailable, "")
	same(t, w.agent.outcomes(r), []string{"outcome_unknown", "unavailable"})

	w.peer.scriptAct(nil)
	w.peer.start()
	w.agent.act(r, execTrue, "Idempotency-Key", "k").is(200)
	w.addPeer("host-b", 1).report(link.HostReport{Outcomes: []link.Outcome{{Ref: ref(r), Seq: 1, Outcome: "invalid"}}})
	w.peer.report(link.HostReport{Outcomes: []link.Outcome{
		{Ref: ref(r), Seq: 1, Outcome: "ok"}, {Ref: ref(r), Seq: 2, Outcome: "action_failed"}, {Ref: ref(r), Seq: 3, Outcome: "ok"},
	}})
	same(t, w.agent.outcomes(r), []string{"ok", "ok"})
}

func TestAnEndedRigHasNoPendingRows(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	started, _ := w.peer.hang()
	async(func() reply { return w.agent.act(r, execTrue) })
	receive(t, started)
	w.peer.status(r, 3, rig.Failed, rig.BackendFailure)
	same(t, w.agent.outcomes(r), []string{"outcome_unknown"})
}

func TestStreamedOutputKeepsCharactersWhole(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.peer.scriptAct(func(_ context.Context, request link.ActRequest, stream *wire.Stream) error {
		_ = stream.Send(wire.Data, []byte("a\xe2\x98"))
		_ = stream.Send(wire.Stderr, []byte("\xff\x00"))
		_ = stream.Send(wire.Data, []byte("\x95\xe2"))
		if request.Seq == 2 {
			return rig.Errorf(rig.ActionFailed, "broke")
		}
		return nil
	})
	lines := func() []string { return strings.Fields(w.agent.act(r, execTrue, "Accept", schema.NDJSON).body) }
	same(t, lines(), []string{
		`{"stream":"stdout","text":"a"}`, `{"stream":"stderr","base64":"/wA="}`, `{"stream":"stdout","text":"☕"}`, `{"stream":"stdout","base64":"4g=="}`,
		`{"result":{"seq":1,"action":"exec","text":"done","data":{"big":9007199254740993}}}`,
	})
	var last schema.StreamLine
	same(t, json.Unmarshal([]byte(lines()[4]), &last), nil)
	same(t, last, schema.StreamLine{Error: rig.Errorf(rig.ActionFailed, "broke")})
}

func TestLeavingAStreamCancelsItsCall(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	started, cancelled := w.peer.hang()
	response, err := w.agent.client.Do(w.agent.request("POST /v1/rigs/"+r.ID+"/actions", strings.NewReader(execTrue), "Accept", schema.NDJSON))
	same(t, err, nil)
	receive(t, started)
	heartbeat := make([]byte, 1)
	must(response.Body.Read(heartbeat))
	same(t, string(heartbeat), "\n")
	same(t, response.Body.Close(), nil)
	receive(t, cancelled)
}
