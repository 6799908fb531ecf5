package gateway_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (u user) signin(body string) (address, code string) {
	address, code, _ = strings.Cut(as[schema.Signin](u.do("POST /v1/signins", body), 201).URL, "#signin=")
	return address, code
}

func (u user) trade(code string) reply {
	return u.with("").do("POST /v1/sessions", `{"code":"`+code+`"}`)
}

func TestSigninWorksOnceAndEndsWithItsToken(t *testing.T) {
	w := newWorld(t)
	ann := w.admin.mint(`{"name":"ann","kind":"human","conversation_id":"c"}`)
	r, far := ann.open(""), w.agent.open("")
	w.agent.do("POST /v1/signins", "").refused(403, rig.Forbidden, "")
	ann.do("POST /v1/signins", `{"rig_id":"`+far.ID+`"}`).refused(404, rig.NotFound, "")
	address, code := ann.signin(`{"rig_id":"` + r.ID + `"}`)
	same(t, address, w.gateway.url+"/rigs/"+r.ID)
	address, spare := ann.signin("")
	same(t, address, w.gateway.url+"/")

	answer := ann.via(w.addGateway(w.config())).trade(code)
	token := as[schema.NewToken](answer, 201)
	same(t, answer.header.Get("Set-Cookie"), "")
	same(t, token.ExpiresAt.Sub(token.CreatedAt).Round(time.Minute), 12*time.Hour)
	same(t, strings.Contains(w.stored(), code), false)
	ann.trade(code).refused(401, rig.Unauthenticated, "")
	ann.trade("nonsense").refused(401, rig.Unauthenticated, "")

	session := ann.with(token.Secret)
	same(t, session.list(""), []string{r.ID})
	session.do("POST /v1/signins", "").refused(403, rig.Forbidden, "")
	session.take(r, "").is(200)
	ann.act(r, execTrue).is(200)
	session.act(r, execTrue).is(200)

	w.admin.do("DELETE /v1/tokens/"+ann.me().ID, "").is(204)
	session.act(r, execTrue).refused(401, rig.Unauthenticated, "")
	session.do("GET /v1/me", "").refused(401, rig.Unauthenticated, "")
	ann.trade(spare).refused(401, rig.Unauthenticated, "")
	w.peer.roll()
	same(t, controller(w.agent.get(r)), "")
}

func TestAnAdminsSessionMakesNoToken(t *testing.T) {
	w := newWorld(t)
	_, code := w.admin.signin("")
	session := w.admin.with(as[schema.NewToken](w.admin.trade(code), 201).Secret)
	session.do("POST /v1/tokens", `{"name":"heir","kind":"human","role":"admin"}`).refused(403, rig.Forbidden, "")
}

func TestSessionSignsOutAndNeverOutlastsItsToken(t *testing.T) {
	w := newWorld(t)
	ann := w.admin.mint(`{"name":"ann","kind":"human","ttl_s":300}`)
	_, code := ann.signin("")
	session := ann.with(as[schema.NewToken](ann.trade(code), 201).Secret)
	same(t, session.me().ExpiresAt, ann.me().ExpiresAt)
	ann.do("DELETE /v1/sessions", "").refused(403, rig.Forbidden, "")
	session.do("DELETE /v1/sessions", "").is(204)
	session.do("GET /v1/me", "").refused(401, rig.Unauthenticated, "")
	ann.do("GET /v1/me", "").is(200)
}
