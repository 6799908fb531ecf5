package gateway_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/gateway"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store/redistest"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

var loopbackEgress = egressdns.Config{AllowCIDRs: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}

func webhookWorld(t *testing.T, egress egressdns.Config) *world {
	t.Parallel()
	return newWorldOn(t, redistest.Start(t), func(c *gateway.Config) { c.Egress = egress })
}

// endpoint passes on each message whose signature holds, and then answers.
type endpoint struct {
	url    string
	got    chan message
	secret atomic.Value
	answer atomic.Pointer[http.HandlerFunc]
}

type message struct {
	schema.WebhookMessage
	ID string
}

func newEndpoint(t *testing.T) *endpoint {
	e := &endpoint{got: make(chan message, 1000)}
	e.answers(http.StatusNoContent)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		secret, _ := e.secret.Load().(string)
		got := message{ID: r.Header.Get("webhook-id")}
		verifier, err := standard.NewWebhook(secret)
		if err == nil {
			err = errors.Join(verifier.Verify(body, r.Header), json.Unmarshal(body, &got.WebhookMessage))
		}
		if err != nil {
			t.Errorf("%s %s: %v", r.Method, body, err)
		}
		answer := *e.answer.Load()
		e.got <- got
		answer(w, r)
	}))
	t.Cleanup(func() {
		site.CloseClientConnections()
		site.Close()
	})
	e.url = site.URL
	return e
}

func (e *endpoint) serves(answer http.HandlerFunc) { e.answer.Store(&answer) }

func (e *endpoint) answers(status int) {
	e.serves(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

func (e *endpoint) hangs() {
	e.serves(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
}

func (u user) addWebhook(e *endpoint, fields string) schema.NewWebhook {
	u.t.Helper()
	made := as[schema.NewWebhook](u.do("POST /v1/webhooks", strings.Replace(`{"url":"`+e.url+`",`+fields+`}`, ",}", "}", 1)), 201)
	e.secret.Store(made.Secret)
	return made
}

// deliveries waits until there have been that many attempts.
func (u user) deliveries(hook schema.NewWebhook, least int) (list schema.DeliveryList) {
	u.t.Helper()
	eventually(u.t, "the attempts are listed", func() bool {
		list = as[schema.DeliveryList](u.do("GET /v1/webhooks/"+hook.ID+"/deliveries", ""), 200)
		return len(list.Deliveries) >= least
	})
	return list
}

func (u user) ask(r rig.Rig, reason any) {
	u.act(r, fmt.Sprintf(`{"action":"request_control","reason":"%v"}`, reason)).is(200)
}

func TestWebhooksGetTheirEventsOnceAndInOrder(t *testing.T) {
	w := webhookWorld(t, loopbackEgress)
	w.addGateway(w.config())
	r := w.agent.open("")
	w.agent.ask(r, "before")
	all, closes, slow, foreign := newEndpoint(t), newEndpoint(t), newEndpoint(t), newEndpoint(t)
	slow.hangs()
	_, stranger := w.addWorkspace()
	stranger.addWebhook(foreign, "")
	stuck, hook := w.admin.addWebhook(slow, ""), w.admin.addWebhook(all, "")
	w.admin.addWebhook(closes, `"events":" rigclosedevent"`)

	const count = 120
	for n := range count {
		w.agent.ask(r, n)
		if n == 0 {
			receive(t, slow.got)
			same(t, receive(t, all.got).Data.Reason, "0")
			same(t, len(w.admin.deliveries(stuck, 0).Deliveries), 0)
		}
	}
	w.agent.do("DELETE /v1/rigs/"+r.ID, "").is(200)
	for n := 1; n < count; n++ {
		same(t, receive(t, all.got).Data.Reason, fmt.Sprint(n))
	}
	closed := receive(t, closes.got)
	same(t, closed.WebhookMessage, receive(t, all.got).WebhookMessage)
	same(t, []string{string(closed.Type), closed.WorkspaceID, closed.Data.RigID, closed.Data.Reason}, []string{"RigClosedEvent", w.workspace, r.ID, "requested"})
	eventually(t, "the last attempt is listed first", func() bool { return w.admin.deliveries(hook, 1).Deliveries[0].Type == schema.RigClosedEvent })
	same(t, len(w.admin.deliveries(hook, 1).Deliveries), 100)
	same(t, len(all.got)+len(closes.got)+len(foreign.got), 0)

	encoded := strings.TrimPrefix(hook.Secret, "whsec_")
	for _, secret := range []string{encoded, string(must(base64.StdEncoding.DecodeString(encoded)))} {
		same(t, strings.Contains(w.stored()+w.admin.do("GET /v1/webhooks", "").body, secret), false)
	}
}

func TestAFailedDeliveryIsRetriedByAnotherGateway(t *testing.T) {
	w := webhookWorld(t, loopbackEgress)
	e, elsewhere := newEndpoint(t), newEndpoint(t)
	e.serves(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.url, http.StatusTemporaryRedirect)
	})
	hook, r := w.admin.addWebhook(e, ""), w.agent.open("")
	w.agent.ask(r, "refused")
	first := receive(t, e.got)
	list := w.admin.deliveries(hook, 2)
	same(t, receive(t, e.got).ID, first.ID)
	last := list.Deliveries[0]
	same(t, []any{last.MessageID, last.Attempt, last.Status, last.Outcome, list.Waiting}, []any{first.ID, 2, 307, schema.Retrying, int64(1)})
	if wait := last.RetryAt.Sub(last.At).Seconds(); wait < 5 {
		t.Errorf("the second wait is %gs", wait)
	}

	w.gateway.stop()
	e.answers(http.StatusOK)
	w.gateway = w.addGateway(w.config())
	admin := w.admin.via(w.gateway)
	eventually(t, "nothing waits", func() bool { return admin.deliveries(hook, 3).Waiting == 0 })
	same(t, receive(t, e.got), first)
	same(t, admin.deliveries(hook, 3).Deliveries[0].Outcome, schema.Delivered)
	same(t, len(elsewhere.got), 0)

	admin.do("DELETE /v1/webhooks/"+hook.ID, "").is(204)
	admin.do("DELETE /v1/webhooks/"+hook.ID, "").refused(404, rig.NotFound, "")
	admin.do("GET /v1/webhooks/"+hook.ID+"/deliveries", "").refused(404, rig.NotFound, "")
	eventually(t, "its keys are gone", func() bool { return len(w.redis.Client.Keys(t.Context(), "*webhook*").Val()) == 0 })
}

func TestAWebhookHearsOfLostEventsAndEndsWithItsWorkspace(t *testing.T) {
	w := webhookWorld(t, loopbackEgress)
	e, r := newEndpoint(t), w.agent.open("")
	w.agent.ask(r, "before")
	w.admin.addWebhook(e, `"events":["RigClosedEvent"]`)
	w.gateway.stop()
	key := "rigs:{" + w.workspace + "}:events"
	must(w.redis.Client.Do(t.Context(), "xadd", key, "maxlen", 1, "*", "event", `{"type":"RigReaped"}`).Result())
	w.gateway = w.addGateway(w.config())
	same(t, receive(t, e.got).Type, schema.EventsMissed)

	w.operator.via(w.gateway).do("DELETE /v1/workspaces/"+w.workspace, "").is(204)
	same(t, receive(t, e.got).Data.Reason, string(rig.WorkspaceGone))
	eventually(t, "its keys are gone", func() bool { return len(w.redis.Client.Keys(t.Context(), "*webhook*").Val()) == 0 })
}

func TestWebhooksPassTheAddressGuard(t *testing.T) {
	resolver, e := dnstest.Start(t), newEndpoint(t)
	resolver.SetA("hooks.test", netip.MustParseAddr("127.0.0.1"))
	var dials atomic.Int64
	w := webhookWorld(t, egressdns.Config{Resolver: resolver.Addr(), Dial: func(context.Context, string, string) (net.Conn, error) {
		dials.Add(1)
		return nil, errors.New("recorded")
	}})
	r, fixture := w.agent.open(""), e.url
	for host, want := range map[string]string{"127.0.0.1": "not public", "[::ffff:127.0.0.1]": "not public", "hooks.test": "not public", "absent.test": "does not resolve"} {
		e.url = strings.Replace(fixture, "127.0.0.1", host, 1)
		hook := w.admin.addWebhook(e, "")
		w.agent.ask(r, host)
		holds(t, w.admin.deliveries(hook, 1).Deliveries[0].Error, want)
	}
	same(t, dials.Load(), 0)
}

func TestCreatingWebhooks(t *testing.T) {
	w := newWorld(t)
	for _, url := range []string{"", "a.test/hook", "ftp://a.test", "https://", "https://me:pw@a.test", "https://a.test/#x", "https://a.test/?a b"} {
		w.admin.do("POST /v1/webhooks", `{"url":"`+url+`"}`).refused(400, rig.Invalid, "url")
	}
	// This world has no events, so nothing is sent.
	body := `{"url":" ` + w.gateway.url + `/hook?a=b "`
	holds(t, w.admin.do("POST /v1/webhooks", body+`,"events":["RigOpened"]}`).refused(400, rig.Invalid, "events").Detail, "RigClosedEvent")
	first := as[schema.NewWebhook](w.admin.do("POST /v1/webhooks", body+"}", "Idempotency-Key", "k"), 201)
	same(t, first.URL, w.gateway.url+"/hook?a=b")
	for range 15 {
		w.admin.do("POST /v1/webhooks", body+"}").is(201)
	}
	w.admin.do("POST /v1/webhooks", body+"}").refused(413, rig.TooLarge, "")
	same(t, as[schema.NewWebhook](w.admin.do("POST /v1/webhooks", body+"}", "Idempotency-Key", "k"), 201), first)
	list := as[schema.WebhookList](w.admin.do("GET /v1/webhooks", ""), 200).Webhooks
	same(t, len(list), 16)
}

func TestAnActionsEndIsAnnouncedOnceAndOnlyByItsHost(t *testing.T) {
	w := newWorld(t)
	r, events := w.agent.open(""), w.agent.events()
	finished := func(seq, notice int64) link.HostReport {
		return link.HostReport{Outcomes: []link.Outcome{{Ref: ref(r), Seq: seq, Outcome: "ok", Notice: notice}}}
	}
	w.addPeer("host-b", 0).report(finished(9, 9))
	for _, report := range []link.HostReport{finished(5, 1), finished(5, 1), finished(6, 0), finished(4, 2)} {
		w.peer.report(report)
	}
	for _, seq := range []int64{5, 4} {
		same(t, receive(t, events).ResultURL, fmt.Sprintf("%s/v1/rigs/%s/actions/%d", w.gateway.url, r.ID, seq))
	}
}
