package gateway_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/gateway"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store/redistest"
	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// record leaves a closed rig with a recording of that size, which its host tells twice.
func (w *world) record(bytes int64) rig.Rig {
	w.t.Helper()
	r := w.agent.open(`"record":true`)
	end := link.Status{Ref: ref(r), Revision: 9, Phase: rig.Closed, CloseReason: rig.IdleTimeout, RecordedBytes: bytes}
	w.peer.report(link.HostReport{Statuses: []link.Status{end, end}})
	return r
}

func TestRecordingsHaveAQuota(t *testing.T) {
	t.Parallel()
	archive := bucket.Folder(t.TempDir())
	w := newWorldOn(t, redistest.Start(t), func(c *gateway.Config) { c.Archive, c.ArchiveAfter = archive, time.Hour })
	w.limit(`{"recording_mb":5}`)
	first := w.record(3 << 20)
	w.record(2 << 20)
	same(t, w.limit(`{}`).Used.RecordingMB, 5)
	holds(t, w.agent.do("POST /v1/rigs", terminalWith(`"record":true`)).refused(429, rig.RateLimited, "").Detail, "recording_mb")
	w.agent.open("")

	for range 2 {
		w.admin.do("DELETE /v1/rigs/"+first.ID+"/recording", "").is(204)
	}
	same(t, w.limit(`{}`).Used.RecordingMB, 2)
	w.agent.open(`"record":true`)
}

// lastingKeys names the workspace's keys that never expire, without its prefix.
func (w *world) lastingKeys() (names []string) {
	ctx, prefix := w.t.Context(), "rigs:{"+w.workspace+"}:"
	for _, key := range must(w.redis.Client.Keys(ctx, prefix+"*").Result()) {
		if must(w.redis.Client.TTL(ctx, key).Result()) == -1 {
			names = append(names, strings.TrimPrefix(key, prefix))
		}
	}
	return names
}

func TestNothingOutlivesItsTokenOrWorkspace(t *testing.T) {
	w := newWorld(t)
	consent := func(token string) user {
		person := w.admin.mint(token)
		person.do("PATCH /v1/me/clipboard", `{"to_rig":"deny","from_rig":"always"}`).is(200)
		same(t, as[schema.ClipboardPermission](person.do("GET /v1/me/clipboard", ""), 200), schema.ClipboardPermission{ToRig: schema.Deny, FromRig: schema.Always})
		return person
	}
	before := len(w.lastingKeys())
	w.admin.do("DELETE /v1/tokens/"+consent(`{"name":"revoked","kind":"human"}`).me().ID, "").is(204)
	same(t, len(w.lastingKeys()), before)
	consent(`{"name":"brief","kind":"human","ttl_s":600}`)
	same(t, len(w.lastingKeys()), before+1) // The index of expiries.

	consent(`{"name":"kept","kind":"human"}`)
	w.admin.do("POST /v1/secrets", `{"name":"s","value":"a-long-value","hosts":"a.test","env":"KEY"}`).is(201)
	w.operator.do("DELETE /v1/workspaces/"+w.workspace, "").is(204)
	same(t, w.lastingKeys(), []string{"workspace"})
}
