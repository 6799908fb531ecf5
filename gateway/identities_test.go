package gateway_test

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	guardedSecret = `{"name":":name","value":"a-guarded-value","hosts":["a.example"],"env":"KEY"}`
	// No rig is reaped here, so nothing is sent.
	guardedWebhook = `{"url":":url","events":["RigReaped"]}`
)

// target is a workspace with one of each thing that a path can name. Its rig and
// its agent are in the space s and the conversation c.
type target struct {
	*world
	admin, owner user
	rig          rig.Rig
	ids          *strings.Replacer
}

func (w *world) addTarget() target {
	workspace, admin := w.addWorkspace()
	owner := admin.mint(`{"name":"o","kind":"human","space":"s","conversation_id":"c"}`)
	agent := admin.mint(`{"name":"a","kind":"agent","space":"s","conversation_id":"c"}`)
	r := owner.open("")
	owner.do("PATCH /v1/me/clipboard", `{"from_rig":"always"}`).is(200)
	names := strings.NewReplacer(":name", "key-"+workspace, ":url", w.gateway.url+"/healthz")
	admin.do("POST /v1/secrets", names.Replace(guardedSecret)).is(201)
	hook := as[schema.NewWebhook](admin.do("POST /v1/webhooks", names.Replace(guardedWebhook)), 201)
	owner.link(r, `{"lane":"preview","port":3000}`)
	preview := as[schema.PreviewList](owner.do("GET /v1/rigs/"+r.ID+"/previews", ""), 200).Previews[0]
	return target{w, admin, owner, r, strings.NewReplacer(
		"workspaces/:id", "workspaces/"+workspace, "hosts/:id", "hosts/absent", "join-tokens/:id", "join-tokens/absent",
		"tokens/:id", "tokens/"+agent.me().ID, "conversations/:id", "conversations/c", "webhooks/:id", "webhooks/"+hook.ID,
		"snapshots/:id", "snapshots/"+w.addSnapshot(r), "profiles/:id", "profiles/"+agentsProfile(w, r),
		":id", r.ID, ":name", names.Replace(":name"), ":url", names.Replace(":url"), ":seq", "1", ":port", "3000", ":preview", preview.ID,
	)}
}

// state is what a request that got through would have changed.
func (x target) state() (bodies []string) {
	for _, path := range []string{"rigs", "rigs/:id/log", "tokens", "secrets", "settings", "snapshots", "profiles", "webhooks"} {
		bodies = append(bodies, x.admin.do("GET /v1/"+x.ids.Replace(path), "").body)
	}
	return bodies
}

type credentials struct{ token, link, code string }

// try reads no body, since a stream has no end.
func (x target) try(route, body string, as credentials) (status int) {
	body = strings.Replace(x.ids.Replace(body), ":code", cmp.Or(as.code, as.token, "none"), 1)
	u := x.admin.with(as.token)
	response := must(u.client.Do(u.request(x.ids.Replace(route)+"?"+as.link, strings.NewReader(body)))) //nolint:bodyclose // closed below
	defer response.Body.Close()
	return response.StatusCode
}

func (x target) linkBy(minter user, lane string) string {
	return minter.link(x.rig, `{"lane":"`+lane+`"}`).Query
}

var lanes = map[string]demand{"watch": watchLink, "control": controlLink, "files": filesLink}

// rightIdentities are the least that each way into a route takes.
func (w *world) rightIdentities(demands demand) (all []func(target) credentials) {
	for lane, bit := range lanes {
		if demands&bit != 0 {
			all = append(all, func(x target) credentials { return credentials{link: x.linkBy(x.owner, lane)} })
		}
	}
	if demands&anyLink == demands && demands != anyone {
		return all
	}
	return append(all, func(x target) credentials {
		_, code := x.owner.signin("{}")
		switch {
		case demands&operatorsToken != 0:
			return credentials{token: w.operator.token}
		case demands&consoleSession != 0:
			return credentials{token: as[schema.NewToken](x.owner.trade(code), 201).Secret}
		case demands&workspaceToken == 0:
			return credentials{code: code}
		}
		kind, role, limits := "agent", "member", `,"space":"s","conversation_id":"c"`
		if demands&person != 0 {
			kind = "human"
		}
		if demands&adminRole != 0 {
			role = "admin"
		}
		if demands&wholeSpace != 0 {
			limits = `,"space":"s"`
		}
		if demands&wholeWorkspace != 0 {
			limits = ""
		}
		return credentials{token: x.admin.mint(`{"name":"r","kind":"` + kind + `","role":"` + role + `"` + limits + `}`).token}
	})
}

type wrongIdentity struct {
	name string
	credentials
	wrongFor func(demand) bool
	status   int
}

func demanding(some demand) func(demand) bool {
	return func(demands demand) bool { return demands&some != 0 }
}

func (x target) wrongIdentities() []wrongIdentity {
	const tokens = operatorsToken | workspaceToken
	boss := func(fields string) user {
		return x.admin.mint(`{"name":"x","kind":"human","role":"admin"` + fields + `}`)
	}
	bearer := func(u user) credentials { return credentials{token: u.token} }
	revoked, expired, other, deleted := boss(""), boss(`,"ttl_s":1`), x.addTarget(), x.addTarget()
	_, spent := x.owner.signin("{}")
	x.owner.trade(spent).is(201)
	_, orphaned := revoked.signin("{}")
	_, code := revoked.signin("{}")
	session := as[schema.NewToken](revoked.trade(code), 201).Secret
	guarded := demanding(^anyone)

	all := []wrongIdentity{
		{"nobody", credentials{}, guarded, 401},
		{"nonsense", credentials{token: "nonsense"}, guarded, 401},
		{"a mistyped token", credentials{token: x.admin.token + "0"}, guarded, 401},
		{"a revoked token", bearer(revoked), guarded, 401},
		{"a revoked token's session", credentials{token: session}, guarded, 401},
		{"an expired token", bearer(expired), guarded, 401},
		{"a deleted workspace's token", bearer(deleted.admin), guarded, 401},
		{"a token where none serves", bearer(x.admin), func(d demand) bool { return d != anyone && d&tokens == 0 }, 401},
		{"a spent code", credentials{code: spent}, demanding(signinCode), 401},
		{"a revoked token's code", credentials{code: orphaned}, demanding(signinCode), 401},

		{"the operator", bearer(x.operator), demanding(workspaceToken), 403},
		{"a workspace's admin", bearer(x.admin), demanding(operatorsToken | consoleSession), 403},
		{"an agent", bearer(x.admin.mint(`{"name":"x","kind":"agent","role":"admin"}`)), demanding(person), 403},
		{"a member", bearer(x.admin.mint(`{"name":"x","kind":"human"}`)), demanding(adminRole), 403},
		{"a space's admin", bearer(boss(`,"space":"s"`)), demanding(wholeWorkspace), 403},
		{"the conversation's own token", bearer(x.owner), demanding(wholeSpace), 403},
		{"a conversation's admin", bearer(boss(`,"conversation_id":"c"`)), demanding(wholeWorkspace), 403},

		{"another workspace", bearer(other.admin), demanding(reach | ownWorkspace), 404},
		{"another space", bearer(boss(`,"space":"t"`)), demanding(reach), 404},
		{"another conversation", bearer(boss(`,"space":"s","conversation_id":"d"`)), demanding(reach), 404},
		{"the same conversation of no space", bearer(boss(`,"conversation_id":"c"`)), demanding(reach), 404},
	}
	var lastExpiry string
	for lane, bit := range lanes {
		good := x.linkBy(x.owner, lane)
		lastExpiry = x.owner.link(x.rig, `{"lane":"`+lane+`","ttl_s":1}`).Query
		raised := must(url.ParseQuery(x.linkBy(x.owner, "watch")))
		raised.Set("lane", lane)
		raised.Set("subject", "admin")
		for name, link := range map[string]string{
			"an expired": lastExpiry, "a revoked token's": x.linkBy(revoked, lane), "an edited": raised.Encode(),
			"another rig's":       x.admin.link(x.admin.open(""), `{"lane":"`+lane+`"}`).Query,
			"another workspace's": other.linkBy(other.owner, lane),
		} {
			all = append(all, wrongIdentity{name + " " + lane + " link", credentials{link: link}, guarded, 401})
		}
		all = append(all,
			wrongIdentity{"a " + lane + " link", credentials{link: good}, func(d demand) bool { return d&anyLink != 0 && d&bit == 0 }, 403},
			wrongIdentity{"a " + lane + " link", credentials{link: good}, func(d demand) bool { return d != anyone && d&anyLink == 0 }, 401},
		)
	}
	x.admin.do("DELETE /v1/tokens/"+revoked.me().ID, "").is(204)
	x.operator.do("DELETE /v1/workspaces/"+deleted.rig.WorkspaceID, "").is(204)
	eventually(x.t, "the token and the links expire", func() bool {
		return expired.do("GET /v1/me", "").status == 401 && x.try("OPTIONS /rig/files/:id", "", credentials{link: lastExpiry}) == 401
	})
	return all
}
