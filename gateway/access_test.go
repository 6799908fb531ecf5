package gateway_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func TestARigIsHiddenFromThoseWhoCannotReachIt(t *testing.T) {
	w := newWorld(t)
	owner := w.admin.mint(`{"name":"o","kind":"agent","space":"s","conversation_id":"c"}`)
	r := owner.open("")
	same(t, []string{r.Space, r.ConversationID}, []string{"s", "c"})
	owner.act(r, execTrue).is(200)
	owner.do("POST /v1/rigs", terminalWith(`"conversation_id":"d"`)).refused(403, rig.Forbidden, "conversation_id")

	_, neighbour := w.addWorkspace()
	for _, stranger := range []user{
		neighbour,
		w.admin.mint(`{"name":"x","kind":"human","role":"admin","space":"t"}`),
		w.admin.mint(`{"name":"x","kind":"agent","space":"s","conversation_id":"d"}`),
		w.admin.mint(`{"name":"x","kind":"agent","conversation_id":"c"}`),
	} {
		stranger.act(r, `{"action":"fly"}`).refused(404, rig.NotFound, "")
		stranger.do("DELETE /v1/conversations/c", "")
		same(t, stranger.list("conversation_id=c"), nil)
	}
	same(t, w.agent.get(r).Phase, rig.Ready)
}

func TestADeadTokenLearnsNothing(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	// This gateway remembers the token and never sees the revocation.
	other := w.agent.via(w.addGateway(w.config()))
	for _, try := range []struct{ id, body string }{{r.ID, execTrue}, {r.ID, `{"action":"fly"}`}, {"rig-none", execTrue}} {
		doomed := other.with(w.admin.mint(`{"name":"d","kind":"agent"}`).token)
		doomed.act(r, execTrue).is(200)
		w.admin.do("DELETE /v1/tokens/"+doomed.me().ID, "").is(204)
		doomed.act(rig.Rig{ID: try.id}, try.body).refused(401, rig.Unauthenticated, "")
	}
	same(t, len(w.peer.acts()), 3)

	brief := w.admin.mint(`{"name":"b","kind":"agent","ttl_s":1}`)
	eventually(t, "the token expires", func() bool { return brief.act(r, execTrue).status == 401 })
	eventually(t, "the expired token leaves the index", func() bool {
		listed := len(as[schema.TokenList](w.admin.mint(`{"name":"n","kind":"agent","role":"admin"}`).do("GET /v1/tokens?limit=1000", ""), 200).Tokens)
		return w.redis.Client.ZCard(t.Context(), "rigs:{"+w.workspace+"}:tokens").Val() == int64(listed)
	})
}

func TestNoTokenMakesAWiderOne(t *testing.T) {
	w := newWorld(t)
	minter := w.admin.mint(`{"name":"m","kind":"agent","role":"admin","space":"s","conversation_id":"c","ttl_s":600}`)
	for fields, field := range map[string]string{
		`"kind":"human"`: "kind", `"kind":"agent","space":"t"`: "space",
		`"kind":"agent","conversation_id":"d"`: "conversation_id", `"kind":"agent","ttl_s":601`: "ttl_s",
	} {
		minter.do("POST /v1/tokens", `{"name":"x",`+fields+`}`).refused(403, rig.Forbidden, field)
	}
	child := minter.mint(`{"name":"x","kind":"agent"}`).me()
	same(t, []any{child.Space, child.ConversationID, child.ExpiresAt}, []any{"s", "c", minter.me().ExpiresAt})
	same(t, as[schema.TokenList](minter.do("GET /v1/tokens", ""), 200).Tokens, []schema.Token{child, minter.me()})
	minter.do("DELETE /v1/tokens/"+w.agent.me().ID, "").refused(404, rig.NotFound, "")

	unlimited := w.admin.mint(`{"name":"u","kind":"agent","role":"admin"}`)
	unlimited.do("DELETE /v1/tokens/"+w.admin.me().ID, "").refused(403, rig.Forbidden, "")
}

func TestCreationIsRepeatableAndStoresNoSecret(t *testing.T) {
	w := newWorld(t)
	other := w.addGateway(w.config())
	workspace := w.operator.do("POST /v1/workspaces", `{"name":"w"}`, "Idempotency-Key", "k")
	same(t, w.operator.via(other).do("POST /v1/workspaces", `{"name":"w"}`, "Idempotency-Key", "k").body, workspace.body)

	const body = `{"name":"t","kind":"agent","ttl_s":600}`
	token := as[schema.NewToken](w.admin.do("POST /v1/tokens", body, "Idempotency-Key", "k"), 201)
	same(t, as[schema.NewToken](w.admin.via(other).do("POST /v1/tokens", body, "Idempotency-Key", "k"), 201), token)
	same(t, w.admin.with(token.Secret).me(), token.Token)
	for _, secret := range []string{token.Secret, as[schema.NewWorkspace](workspace, 201).AdminToken} {
		same(t, strings.Contains(w.stored(), secret[strings.LastIndex(secret, ".")+1:]), false)
	}

	w.admin.do("DELETE /v1/tokens/"+token.ID, "").is(204)
	w.admin.do("POST /v1/tokens", body, "Idempotency-Key", "k").refused(400, rig.Invalid, "Idempotency-Key")
	w.admin.with(token.Secret).do("GET /v1/me", "").refused(401, rig.Unauthenticated, "")
}

func TestSettings(t *testing.T) {
	w := newWorld(t)
	defaults := w.admin.do("GET /v1/settings", "")
	w.admin.do("PATCH /v1/settings", `{"max_memory_mb":300,"idle_s":{"terminal":1}}`).is(200)
	changed := w.admin.do("PATCH /v1/settings", `{"embed_origins":[" HTTPS://App.example:443/"],"egress_grantable":["*.Example"]}`)
	want := as[schema.Settings](defaults, 200)
	want.MaxMemoryMB, want.IdleS = 300, map[rig.Kind]int{rig.Terminal: 1}
	want.EmbedOrigins, want.EgressGrantable = []string{"https://app.example"}, []string{"*.example"}
	same(t, as[schema.Settings](changed, 200), want)

	same(t, w.agent.open(`"egress":["a.example"]`).MemoryMB, 300)
	same(t, w.peer.opens()[0].Idle, time.Second)
	for body, field := range map[string]string{
		`{"idle_s":{"terminal":0}}`: "idle_s.terminal", `{"idle_s":{"toaster":1}}`: "idle_s", `{"product_site":"a b"}`: "product_site",
		`{"embed_origins":["https://a.example/x"]}`: "embed_origins[0]", `{"embed_origins":["*"]}`: "embed_origins[0]",
	} {
		w.admin.do("PATCH /v1/settings", body).refused(400, rig.Invalid, field)
	}
	same(t, w.admin.do("PUT /v1/settings", `{}`).body, defaults.body)
	same(t, w.admin.do("PUT /v1/settings", changed.body).body, changed.body)
	same(t, w.admin.do("PUT /v1/settings", defaults.body).body, defaults.body)
}
