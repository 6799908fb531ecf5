package gateway_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store/redistest"
	"github.com/rigs/rigs/shim/rig"
)

const anAdmin = `{"name":"a","kind":"human","role":"admin"}`

func working(users ...user) (works []bool) {
	for _, u := range users {
		works = append(works, u.do("GET /v1/me", "").status == 200)
	}
	return works
}

func TestRevokingATokenEndsThoseThatItMade(t *testing.T) {
	w := newWorld(t)
	revoke := func(by, u user, query string) reply { return by.do("DELETE /v1/tokens/"+u.me().ID+query, "") }

	leaked := w.admin.mint(anAdmin)
	child := leaked.mint(anAdmin)
	grandchild := child.mint(`{"name":"b","kind":"agent"}`)
	revoke(child, child, "").refused(400, rig.Invalid, "keep_made")
	revoke(child, child, "?keep_made=true").is(204)
	same(t, working(child, grandchild), []bool{false, true})
	revoke(w.admin, leaked, "").is(204)
	same(t, working(leaked, grandchild, w.agent), []bool{false, false, true})

	old := w.admin.mint(anAdmin)
	successor, sibling := old.mint(anAdmin), old.mint(anAdmin)
	heir := successor.mint(anAdmin)
	revoke(successor, old, "").is(204)
	same(t, working(old, sibling, successor, heir), []bool{false, false, true, true})
	same(t, successor.mint(anAdmin).me().MadeBy, []string{w.admin.me().ID, successor.me().ID})

	// An agent cannot cut its line loose.
	const anAgent = `{"name":"c","kind":"agent","role":"admin"}`
	agent := w.admin.mint(anAgent)
	helper := agent.mint(anAgent)
	revoke(helper, agent, "?keep_made=true").refused(403, rig.Forbidden, "keep_made")
	revoke(helper, agent, "").is(204)
	same(t, working(agent, helper), []bool{false, false})

	// Lines that grow as fast as they can do not outrun it.
	runner := w.admin.mint(anAdmin)
	var racers sync.WaitGroup
	under := make(chan struct{}, 4)
	for range cap(under) {
		racers.Go(func() {
			for maker, n := runner, 0; ; n++ {
				made := maker.do("POST /v1/tokens", `{"name":"racer","kind":"human","role":"admin"}`)
				if n == 2 {
					under <- struct{}{}
				}
				if made.status != 201 {
					return
				}
				maker = maker.with(as[schema.NewToken](made, 201).Secret)
			}
		})
	}
	receive(t, under)
	revoke(w.admin, runner, "").is(204)
	racers.Wait()
	for _, token := range as[schema.TokenList](w.admin.do("GET /v1/tokens", ""), 200).Tokens {
		if token.Name == "racer" {
			t.Errorf("%s outlived its line", token.ID)
		}
	}
}

func TestARevocationWaitsForRedisReplicas(t *testing.T) {
	t.Parallel()
	network := redistest.NewNetwork(t)
	primary, replica := network.Start(), network.Start()
	replica.Follow(primary)
	w := worldOverTLS(t, network, primary, primary.URL)
	first, second := w.agent.me(), w.admin.mint(anAdmin).me()
	type made struct {
		ID string `json:"id"`
	}
	join := as[made](w.operator.do("POST /v1/join-tokens", "{}"), 201)
	other := as[made](w.operator.do("POST /v1/workspaces", `{"name":"other"}`), 201)
	replica.CatchUp(primary)
	eventually(t, "the replica is online", func() bool {
		return strings.Contains(primary.Client.Info(t.Context(), "replication").Val(), "state=online")
	})
	w.admin.do("DELETE /v1/tokens/"+first.ID, "").is(204)

	defer replica.Freeze()()
	for _, pending := range []<-chan reply{
		async(func() reply { return w.admin.do("DELETE /v1/tokens/"+second.ID, "") }),
		async(func() reply { return w.operator.do("DELETE /v1/join-tokens/"+join.ID, "") }),
		async(func() reply { return w.operator.do("DELETE /v1/workspaces/"+other.ID, "") }),
	} {
		holds(t, receive(t, pending).refused(503, rig.Unavailable, "").Detail, "in force")
	}
}
