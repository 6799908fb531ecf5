package e2e

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
)

// The counter keeps its count and its name in memory alone, so neither outlasts a restart of it.
// It starts no program as it counts, which would keep an emulator busy.
const counterJob = `name=$RANDOM$RANDOM; exec 3<> <(:); for ((n = 1; ; n++)); do echo $name $n >>/tmp/count; read -t 0.2 -u 3; done`

// lentHost has a secret, and no address.
const lentHost = "lent.test"

// nursery is a `rig up` with a terminal to copy. Its agent opened that in a space.
type nursery struct {
	machine
	up       *stack.Up
	operator *client.Client
	archive  string
	shop     string
	orders   sync.Map
}

func TestCopies(t *testing.T) {
	t.Parallel()
	n, dataDir := &nursery{}, t.TempDir()
	n.shop = at("shop.test", serve(t, "127.0.0.1:0", n.shopSite(), nil))
	n.archive = filepath.Join(dataDir, "archive")
	assert.NilError(t, unix.Mkdir(n.archive, 0o700))
	if err := unix.Mount("tmpfs", n.archive, "tmpfs", 0, "size=3G"); err != nil {
		t.Fatalf("mount a small disk: %v; run the tests as root, as `make test` does", err)
	}
	t.Cleanup(func() { assert.NilError(t, unix.Unmount(n.archive, unix.MNT_DETACH)) })
	n.up = startUp(t, dataDir, append(stacktest.Loopback(t, "shop.test"), "--allow-backend", "runc", "--memory-budget", "4GB")...)
	n.operator = n.up.Admin.WithToken(n.up.Credentials.OperatorToken)
	agent := n.token(t, "team", "")
	secret := schema.SecretRequest{Name: "key", Value: "a-value-to-hide", Hosts: []string{lentHost}, Env: "KEY", Tokens: []string{expect.OK(agent.Me(t.Context())).In(t).ID}}
	expect.OK(n.up.Admin.PutSecret(t.Context(), secret)).In(t)
	n.machine = open(t, agent, schema.OpenRequest{Env: rig.Env{"FLAVOUR": "mint"}, Labels: map[string]string{"job": "a"}, Secrets: []string{"key"}})
	expect.OK(n.up.Admin.SetEgress(t.Context(), n.ID, schema.Egress{Allow: []string{n.shop, lentHost}, Deny: []string{"barred.test"}})).In(t)
	n.startJob(t, counterJob)
	n.run(t, "echo parent >note; sync; until [ -s /tmp/count ]; do sleep 0.1; done")

	t.Run("forks go on where their parent was", n.testForks)
	t.Run("a person's withdrawal of a host reaches forks", n.testForkWithdrawal)
	t.Run("a fork is made once for a key", n.testForkRetries)
	t.Run("a fork is refused whole", n.testForkRefusals)
	t.Run("control and guardrails bind copying", n.testCopyControl)
	t.Run("a parked rig forks", n.testParkedFork)
	t.Run("a snapshot outlasts its rig", n.testSnapshots)
	t.Run("snapshots stay within reach", n.testSnapshotReach)
	t.Run("quotas, expiry and a full disk leave nothing", n.testSnapshotLimits)
	t.Run("a snapshot that cannot run says why", n.testUnusableSnapshots)
}

func (n *nursery) token(t *testing.T, space, conversation string) *client.Client {
	t.Helper()
	request := schema.TokenRequest{Name: "bot", Kind: schema.Agent, Space: space, ConversationID: conversation}
	return n.up.Admin.WithToken(expect.OK(n.up.Admin.CreateToken(t.Context(), request)).In(t).Secret)
}

func (n *nursery) cli(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(rigCLI(t, append(args, "--data-dir", n.up.DataDir)...).exits(t, 0).stdout)
}

func (n *nursery) limit(t *testing.T, change schema.LimitsChange) {
	t.Helper()
	expect.OK(n.operator.ChangeLimits(t.Context(), n.WorkspaceID, change)).In(t)
}

// closing has a rig close with the test.
func (m machine) closing(t *testing.T) machine {
	t.Cleanup(func() { expect.OK(m.api.Close(context.WithoutCancel(t.Context()), m.ID)).In(t) })
	return m
}

func (m machine) fork(t *testing.T, count int) (children []machine) {
	t.Helper()
	for _, child := range expect.OK(m.api.Fork(t.Context(), m.ID, count)).In(t) {
		children = append(children, machine{child, m.api}.closing(t))
	}
	expect.Same(t, len(children), count)
	return children
}

func (m machine) family(t *testing.T) (ids []string) {
	t.Helper()
	for _, kin := range expect.OK(client.Collect(m.api.Family(t.Context(), m.ID))).In(t) {
		ids = append(ids, kin.ID)
	}
	return ids
}

type tally struct {
	name  string
	count int
}

func (m machine) tally(t *testing.T) tally {
	t.Helper()
	name, count, _ := strings.Cut(m.run(t, "tail -1 /tmp/count"), " ")
	return tally{name, expect.OK(strconv.Atoi(count)).In(t)}
}

func (m machine) wantCounting(t *testing.T, from tally) {
	t.Helper()
	first := m.tally(t)
	if first.name != from.name || first.count < from.count {
		t.Fatalf("the counter went from %v to %v", from, first)
	}
	expect.Eventually(t, "the counter goes on", func() bool { return m.tally(t).count > first.count })
}

// wantInherited checks what a copy has of the nursery's terminal besides its machine.
func (n *nursery) wantInherited(t *testing.T, m machine) {
	t.Helper()
	expect.Text(t, m.run(t, "echo $FLAVOUR $KEY; curl -sS http://"+n.shop+"/hello"), "mint rigs_placeholder_", greeting)
	egress := expect.OK(m.api.Egress(t.Context(), m.ID)).In(t)
	expect.Same(t, [][]string{egress.Allow, egress.Deny}, [][]string{{n.shop, lentHost}, {"barred.test"}})
}

func (n *nursery) testForks(t *testing.T) {
	expect.Same(t, n.family(t), []string{n.ID})
	before := n.tally(t)
	children := n.fork(t, 2)
	entries := n.settledLog(t)
	forked := entries[len(entries)-1]
	expect.Same(t, fmt.Sprint(forked.Action, forked.Args, forked.Outcome), fmt.Sprint("fork", map[string]any{"count": 2}, "ok"))

	const identity = "hostname; cat /etc/machine-id; head -c16 /dev/urandom | base64"
	seen := append(strings.Fields(n.run(t, identity)), n.ConversationID)
	for _, child := range children {
		expect.Same(t, fmt.Sprint(child.Phase, child.Parent, child.ParentSeq, child.Space, child.Labels), fmt.Sprint(rig.Ready, n.ID, forked.Seq, "team", n.Labels))
		child.wantCounting(t, before)
		n.wantInherited(t, child)
		expect.Same(t, child.run(t, "cat note; echo child >note"), "parent")
		for _, own := range append(strings.Fields(child.run(t, identity)), child.ConversationID) {
			if slices.Contains(seen, own) {
				t.Errorf("%s shares %s with another rig", child.ID, own)
			}
			seen = append(seen, own)
		}
		log := child.log(t)
		expect.Same(t, []any{log[0].Action, log[0].Args, log[1].Seq}, []any{"forked", map[string]any{"parent": n.ID, "parent_seq": float64(forked.Seq)}, int64(2)})
	}
	n.wantCounting(t, before)
	expect.Same(t, n.run(t, "cat note"), "parent")

	// This token was never granted the secret.
	grandchild := machine{children[0].Rig, n.token(t, "team", "")}.fork(t, 1)[0]
	expect.Same(t, grandchild.run(t, "cat note; echo $FLAVOUR $KEY"), "child\nmint")
	expect.Same(t, children[1].family(t), []string{grandchild.ID, children[1].ID, children[0].ID, n.ID})
	expect.Text(t, n.cli(t, "family", n.ID), grandchild.ID+"  "+children[0].ID)
}

func (n *nursery) testForkWithdrawal(t *testing.T) {
	child := n.fork(t, 1)[0]
	grandchild := child.fork(t, 1)[0]
	expect.OK(n.up.Admin.SetEgress(t.Context(), child.ID, schema.Egress{Allow: []string{lentHost, "more.test"}, Deny: []string{"new.test"}})).In(t)
	egress := expect.OK(n.api.Egress(t.Context(), grandchild.ID)).In(t)
	expect.Same(t, [][]string{egress.Allow, egress.Deny}, [][]string{{lentHost}, {"barred.test", "new.test"}})
	n.wantInherited(t, n.machine)
}

func (n *nursery) testForkRetries(t *testing.T) {
	ctx, rows := client.WithIdempotencyKey(t.Context(), "once"), len(n.log(t))
	// A refusal does not use the key up.
	n.limit(t, schema.LimitsChange{Rigs: new(1)})
	_, err := n.api.Fork(ctx, n.ID, 1)
	expect.Code(t, err, rig.RateLimited)
	n.limit(t, schema.LimitsChange{Rigs: new(0)})

	answers := make([]expect.Result[[]rig.Rig], 3)
	var racing sync.WaitGroup
	for i := range answers {
		racing.Go(func() { answers[i] = expect.OK(n.api.Fork(ctx, n.ID, 1)) })
	}
	racing.Wait()
	child := machine{answers[0].In(t)[0], n.api}.closing(t)
	for _, answer := range append(answers, expect.OK(n.api.Fork(ctx, n.ID, 1))) {
		expect.Same(t, answer.In(t)[0].ID, child.ID)
	}
	added := n.settledLog(t)[rows:]
	expect.Same(t, []any{len(added), added[0].Outcome, added[1].Outcome}, []any{2, "rate_limited", "ok"})
	_, err = n.api.Fork(ctx, n.ID, 2)
	expect.Code(t, err, rig.Invalid)
}

func (n *nursery) testForkRefusals(t *testing.T) {
	bystander := openContainer(t, n.api).closing(t)
	kin, machines := n.family(t), len(machinesOf(t, n.up.Daemon))
	refused := func(by *client.Client, id string, count int, code rig.Code) {
		t.Helper()
		_, err := by.Fork(t.Context(), id, count)
		expect.Code(t, err, code)
	}
	refused(n.api, n.ID, 64, rig.NoCapacity)
	refused(n.api, n.ID, 65, rig.Invalid)
	refused(n.api, n.ID, 0, rig.Invalid)
	refused(n.token(t, "other", ""), n.ID, 1, rig.NotFound)
	refused(n.api, bystander.ID, 1, rig.Unsupported)
	_, err := n.api.TakeSnapshot(t.Context(), bystander.ID, schema.SnapshotRequest{})
	expect.Code(t, err, rig.Unsupported)
	n.limit(t, schema.LimitsChange{Rigs: new(4)})
	refused(n.api, n.ID, 3, rig.RateLimited)

	used := expect.OK(n.operator.ChangeLimits(t.Context(), n.WorkspaceID, schema.LimitsChange{Rigs: new(0)})).In(t).Used
	expect.Same(t, used, schema.Usage{Rigs: 2, MemoryMB: n.MemoryMB + bystander.MemoryMB})
	expect.Same(t, n.family(t), kin)
	expect.Same(t, len(machinesOf(t, n.up.Daemon)), machines)
	bystander.wantReady(t)
}

func (n *nursery) testCopyControl(t *testing.T) {
	refused := func(by *client.Client, code rig.Code) {
		t.Helper()
		_, err := by.Fork(t.Context(), n.ID, 1)
		expect.Code(t, err, code)
		_, err = by.TakeSnapshot(t.Context(), n.ID, schema.SnapshotRequest{})
		expect.Code(t, err, code)
	}
	person := machine{n.Rig, n.up.Admin}
	person.take(t, true)
	refused(n.api, rig.ControlHeld)
	refused(person.api, rig.ControlHeld)
	person.take(t, false)
	refused(n.api, rig.ControlHeld)
	child := machine{person.fork(t, 1)[0].Rig, n.api}
	expect.Same(t, child.run(t, "cat note"), "parent")
	person.handBack(t)

	expect.OK(person.api.SetGuardrails(t.Context(), schema.Guardrails{Policy: schema.Policy{ReadOnly: true}})).In(t)
	refused(n.api, rig.Forbidden)
	expect.OK(person.api.SetGuardrails(t.Context(), schema.Guardrails{})).In(t)
}

func (n *nursery) testParkedFork(t *testing.T) {
	setIdle(t, n.up.Admin, 8)
	parent := open(t, n.up.Admin, schema.OpenRequest{}).closing(t)
	setIdle(t, n.up.Admin, 600)
	parent.run(t, "echo kept >/dev/shm/note")
	parent.await(t, rig.Parked)
	child := machine{rig.Rig{ID: n.cli(t, "fork", parent.ID)}, n.up.Admin}.closing(t)
	expect.Same(t, child.run(t, "cat /dev/shm/note"), "kept")
}

// shopSite takes orders from whoever has been to /signin.
func (n *nursery) shopSite() http.Handler {
	site := http.NewServeMux()
	site.HandleFunc("/hello", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, greeting) })
	site.HandleFunc("/signin", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "ada", HttpOnly: true})
		fmt.Fprint(w, `<!doctype html><form method=post action=/order><input name=address><input name=item><button>Buy</button></form>`)
	})
	site.HandleFunc("POST /order", func(w http.ResponseWriter, r *http.Request) {
		n.orders.Store(r.FormValue("item"), r.Header.Get("Cookie")+" at "+r.FormValue("address"))
		fmt.Fprint(w, "<!doctype html><p>Ordered</p>")
	})
	return site
}

func TestASignedInBrowserForksIntoFour(t *testing.T) {
	t.Parallel()
	machinetest.AwaitTurn(t)
	n := new(nursery)
	n.shop = at("shop.test", serve(t, "127.0.0.1:0", n.shopSite(), nil))
	n.up = startUpWith(t, plain(t), t.TempDir(), stacktest.Loopback(t, "shop.test")...)
	request := schema.OpenRequest{Surface: rig.SurfaceBrowser, Backend: "qemu-tcg", Egress: &schema.Egress{Allow: []string{n.shop}}}
	parent := machine{expect.OK(n.up.Admin.OpenReady(t.Context(), request, func(string) {})).In(t), n.up.Admin}.closing(t)
	parent.visit(t, "http://"+n.shop+"/signin")
	expect.OK(parent.act(t, "fill", map[string]any{"selector": "[name=address]", "text": "1 Main St"})).In(t)
	for i, browser := range append(parent.fork(t, 4), parent) {
		item := fmt.Sprint("item ", i)
		expect.OK(browser.act(t, "fill", map[string]any{"selector": "[name=item]", "text": item, "submit": true})).In(t)
		browser.awaitText(t, "Ordered")
		order, _ := n.orders.Load(item)
		expect.Same(t, order, "session=ada at 1 Main St")
	}
}
