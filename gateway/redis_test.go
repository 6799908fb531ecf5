package gateway_test

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/gateway/store/redistest"
	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

func worldOverTLS(t *testing.T, network *redistest.Network, first *redistest.Node, url string) *world {
	archive := bucket.Folder(t.TempDir())
	return newWorldOn(t, first.Server, func(c *gateway.Config) {
		c.RedisURL, c.RedisAuthorities = url, []*x509.Certificate{network.Authority}
		c.Archive, c.ArchiveAfter, c.Egress = archive, 100*time.Millisecond, loopbackEgress
	})
}

// useEveryScript leaves out only the one that follows a failover.
func (w *world) useEveryScript(nodes ...*redistest.Node) {
	t := w.t
	w.useApprovals()
	events, hook := w.admin.events(), newEndpoint(t)
	w.admin.addWebhook(hook, `"events":["RigActionFinished"]`)
	w.admin.do("PATCH /v1/settings", `{"log_commands":true}`, "Idempotency-Key", "k").is(200)
	w.admin.do("POST /v1/secrets", `{"name":"s","value":"a-long-value","hosts":"a.test","env":"KEY"}`, "Idempotency-Key", "k").is(201)
	joined := must(w.join(w.joinToken("{}"), "joined"))
	if err := callAs(t, joined, w.gateway, link.Report, link.HostReport{Renew: true}); err != nil {
		t.Fatal(err)
	}
	w.operator.do("DELETE /v1/hosts/joined", "").is(204)

	full := w.addPeer("full", 9000)
	refuse := func(context.Context, link.OpenRequest) (link.Status, error) {
		return link.Status{}, rig.Errorf(rig.NoCapacity, "full")
	}
	full.scriptOpen(refuse)
	w.peer.scriptOpen(refuse)
	w.agent.do("POST /v1/rigs", terminalWith("")).refused(503, rig.NoCapacity, "")
	w.peer.scriptOpen(nil)

	r := w.agent.open("")
	w.unanswered(r)
	w.admin.take(r, "").is(200)
	w.admin.release(r).is(200)
	same(t, receive(t, events).Change, rig.ControlChange("taken"))
	w.admin.link(r, `{"lane":"preview","port":3000}`)
	w.admin.do("DELETE /v1/rigs/"+r.ID+"/ports/3000", "") // The peer has no ports, and is asked last.
	w.peer.report(link.HostReport{Outcomes: []link.Outcome{{Ref: ref(r), Seq: 2, Outcome: "ok", Notice: 1}}})
	same(t, receive(t, hook.got).Data.RigID, r.ID)
	w.peer.roll()

	w.agent.do("DELETE /v1/rigs/"+r.ID, "").is(200)
	archived := func() bool {
		return !slices.ContainsFunc(nodes, func(n *redistest.Node) bool { return len(n.Client.Keys(t.Context(), "*:"+r.ID).Val()) > 0 })
	}
	eventually(t, "the rig is archived", archived)
	w.peer.tell(r, 1, "ok")
	eventually(t, "its late outcome is archived", archived)
	same(t, w.agent.outcomes(r)[0], "ok")
	w.useHandOver()
	w.admin.do("DELETE /v1/rigs/"+w.record(1).ID+"/recording", "").is(204)
}

var scriptCall = regexp.MustCompile(`= script\("([^)]+)"\)`)

// unusedScripts names the store's scripts that none of the nodes has run. A
// cluster refuses one whose keys span slots before it keeps it.
func unusedScripts(t *testing.T, nodes ...*redistest.Node) (unused []string) {
	var sources []byte
	for _, name := range must(filepath.Glob("store/*.go")) {
		sources = append(sources, must(os.ReadFile(name))...)
	}
	calls := scriptCall.FindAllSubmatch(sources, -1)
	if len(calls) == 0 {
		t.Fatal("found no scripts")
	}
	for _, call := range calls {
		var source []byte
		for name := range strings.SplitSeq(string(call[1]), `", "`) {
			source = append(source, must(os.ReadFile("store/lua/"+name+".lua"))...)
		}
		hash := redis.NewScript(string(source)).Hash()
		if !slices.ContainsFunc(nodes, func(n *redistest.Node) bool { return must(n.Client.ScriptExists(t.Context(), hash).Result())[0] }) {
			unused = append(unused, string(call[1]))
		}
	}
	return unused
}

// alias stands for a name that moves: connections stay where they were made.
func alias(t *testing.T, target *atomic.Pointer[redistest.Node]) string {
	listener := listen("127.0.0.1:0")
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target.Load().Address)
			if err != nil {
				_ = near.Close()
				continue
			}
			go pipe(near, far)
			go pipe(far, near)
		}
	}()
	return listener.Addr().String()
}

// widenPool leaves the gateway with several open connections to Redis.
func (u user) widenPool(r rig.Rig) {
	var replies []<-chan reply
	for range 16 {
		replies = append(replies, async(func() reply { return u.act(r, execTrue) }))
	}
	for _, answer := range replies {
		receive(u.t, answer).is(200)
	}
}

func TestRedisOverTLSFailsOver(t *testing.T) {
	t.Parallel()
	network := redistest.NewNetwork(t)
	primary, replica := network.Start(), network.Start()
	replica.Follow(primary)
	for want, url := range map[string]string{
		"unknown authority": primary.URL,
		"must read like":    "rediss://:pass/" + redistest.Password + "@" + primary.Address,
	} {
		_, err := store.Open(t.Context(), url)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), redistest.Password) {
			t.Errorf("got %v, want %q and no password", err, want)
		}
	}

	var current atomic.Pointer[redistest.Node]
	current.Store(primary)
	w := worldOverTLS(t, network, primary, strings.Replace(primary.URL, primary.Address, alias(t, &current), 1))
	w.useEveryScript(primary)
	r := w.agent.open("")
	w.agent.widenPool(r)

	replica.CatchUp(primary)
	replica.Do("replicaof", "no", "one")
	current.Store(replica)
	primary.Follow(replica)
	// The old primary keeps its connections, and answers READONLY on each.
	w.admin.mint(`{"name":"late","kind":"agent"}`)
	same(t, as[rig.Result](w.agent.act(r, execTrue), 200).Seq, 17)
	same(t, unusedScripts(t, primary, replica), nil)
}

func TestRedisClusterFailsOver(t *testing.T) {
	t.Parallel()
	network := redistest.NewNetwork(t)
	primaries, replicas := network.Cluster()
	w := worldOverTLS(t, network, primaries[0], primaries[0].URL)
	w.useEveryScript(primaries...)
	r := w.agent.open("")
	w.agent.widenPool(r)

	// A script whose reply does not come is not sent again.
	thaws := []func(){primaries[0].Freeze(), primaries[1].Freeze()}
	frozen := w.agent.act(r, execTrue)
	for _, thaw := range thaws {
		thaw()
	}
	frozen.refused(503, rig.Unavailable, "")
	eventually(t, "the one row is written", func() bool { return len(w.agent.log(r)) > 16 })
	same(t, len(w.agent.log(r)), 17)

	before := unusedScripts(t, primaries...)
	for i, replica := range replicas {
		replica.CatchUp(primaries[i])
		primaries[i].Stop()
		replica.Do("cluster", "failover", "takeover")
	}
	eventually(t, "the gateway finds the new primaries", func() bool {
		return w.agent.act(r, execTrue, "Idempotency-Key", "k").status == 200
	})
	same(t, len(w.agent.log(r)), 18)
	eventually(t, "the gateway is ready", func() bool { return w.agent.do("GET /readyz", "").status == 200 })
	events := w.admin.events()
	w.agent.do("DELETE /v1/rigs/"+r.ID, "").is(200)
	same(t, receive(t, events).Type, schema.RigClosedEvent)
	for _, name := range unusedScripts(t, replicas...) {
		if slices.Contains(before, name) {
			t.Errorf("the script %s never ran on the cluster", name)
		}
	}
}
