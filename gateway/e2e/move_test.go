package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/bucket/buckettest"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

// trap is one host's way to S3. A target looks for a rig's root disk twice before it
// asks for the rig, and again as it loads it, when the source has stopped the machine.
type trap struct {
	s3     http.Handler
	broken atomic.Bool
	// allowed counts down the requests until one is held.
	allowed atomic.Int32
	sprung  atomic.Bool
}

func (p *trap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch allowed := p.allowed.Add(-1); {
	case allowed == 0:
		p.sprung.Store(true)
		<-r.Context().Done()
	case allowed < 0 && p.broken.Load():
		w.WriteHeader(http.StatusForbidden)
	default:
		p.s3.ServeHTTP(w, r)
	}
}

func (p *trap) catchMove(t *testing.T) {
	t.Helper()
	p.sprung.Store(false)
	p.allowed.Store(3)
	expect.Eventually(t, "a move is under way", p.sprung.Load)
}

// removal is a terminal on a fleet whose first host drains.
type removal struct {
	machine
	fleet  *stack.Fleet
	trap   *trap
	target *stack.Daemon
	start  func(name string) *stack.Daemon
	before tally
}

func TestDrainingMovesRigs(t *testing.T) {
	t.Parallel()
	s3 := buckettest.Start(t)
	r := &removal{trap: &trap{s3: httputil.NewSingleHostReverseProxy(s3.URL)}, fleet: archivingFleet(t, binaries, s3, s3.URL.String())}
	front := httptest.NewServer(r.trap)
	t.Cleanup(front.Close)
	r.fleet.Env = append(r.fleet.Env, "AWS_ENDPOINT_URL_S3="+front.URL)
	r.start = func(name string) *stack.Daemon {
		shim := expect.OK(r.fleet.AddShim(t.Context(), name, hostFlags(archiveFlags...)...)).In(t)
		t.Cleanup(func() {
			if _ = shim.Stop(); t.Failed() {
				t.Logf("%s wrote:\n%s", name, &shim.Stderr)
			}
		})
		return shim
	}
	expect.OK(r.fleet.Admin.PutSecret(t.Context(), schema.SecretRequest{Name: "key", Value: "a-value-to-hide", Hosts: []string{lentHost}, Env: "KEY"})).In(t)
	r.machine = open(t, r.fleet.Admin, schema.OpenRequest{Env: rig.Env{"FLAVOUR": "mint"}, Secrets: []string{"key"}})
	expect.OK(r.api.SetEgress(t.Context(), r.ID, schema.Egress{Allow: []string{lentHost}})).In(t)
	r.before = r.count(t)

	_ = t.Run("a failed move leaves the rig running", r.testFailures) &&
		t.Run("actions, a shell and a viewer go on", r.testMove) &&
		t.Run("hibernation and private control move too", r.testSecondMove)
	if t.Failed() {
		t.Logf("the first shim wrote:\n%s\nthe gateway wrote:\n%s", &r.fleet.Shim.Stderr, &r.fleet.Gateway.Stderr)
	}
}

func (m machine) wantHost(t *testing.T, host string) {
	t.Helper()
	expect.Same(t, expect.OK(m.api.Rig(t.Context(), m.ID)).In(t).Host, host)
}

func (r *removal) testFailures(t *testing.T) {
	expect.OK(r.fleet.Operator.DrainHost(t.Context(), "shim-1", schema.DrainRequest{})).In(t)
	awaitText(t, &r.fleet.Shim.Stderr, "no host is taking rigs")

	r.trap.broken.Store(true)
	doomed := r.start("shim-2")
	awaitText(t, &r.fleet.Shim.Stderr, "look for the base disk")
	r.run(t, "true")

	r.trap.catchMove(t)
	r.fleet.Gateway.Kill()
	assert.NilError(t, r.fleet.StartGateway(t.Context()))
	r.wantCounting(t, r.before)

	r.trap.catchMove(t)
	waiting := r.begin(t, "exec", map[string]any{"command": "echo ran >>waited"})
	doomed.Kill()
	(<-waiting).In(t)
	expect.Same(t, r.run(t, "cat waited"), "ran")
	r.wantHost(t, "shim-1")
	r.trap.broken.Store(false)
}

// repeatUntil gives the number of steps that it took.
func repeatUntil(done *atomic.Bool, step func(n int) error) <-chan expect.Result[int] {
	ended := make(chan expect.Result[int], 1)
	go func() {
		var n int
		var err error
		for ; err == nil && !done.Load(); n++ {
			err = step(n)
		}
		ended <- expect.OK(n, err)
	}()
	return ended
}

func (r *removal) testMove(t *testing.T) {
	gateway, api, err := r.fleet.AddGateway(t.Context())
	assert.NilError(t, err)
	defer func() { assert.NilError(t, gateway.Stop()) }()
	// This gateway hears nothing of the move until its source has gone.
	stale := machine{r.Rig, api.WithToken(r.fleet.AdminToken)}
	keyed, once := client.WithIdempotencyKey(t.Context(), "once"), execAction("echo $RANDOM | tee -a runs")
	first := expect.OK(stale.api.Act(keyed, r.ID, once, nil)).In(t)
	const identity = "hostname; echo $FLAVOUR $KEY; cksum <$SSL_CERT_FILE"
	was := r.run(t, identity)
	viewer, s := watch(t, r.api, r.ID, schema.LaneWatch), openShell(t, r.machine, 80, 24)
	defer viewer.Close()
	s.enter(t, "kept=$((6 * 7))")

	var done atomic.Bool
	defer done.Store(true)
	acted := repeatUntil(&done, func(int) error {
		_, err := r.api.Exec(t.Context(), r.ID, rig.ExecArgs{Command: "echo >>steps"})
		return err
	})
	typed := repeatUntil(&done, func(n int) error {
		// A keystroke that a move lost would leave this waiting.
		_, err := fmt.Fprintf(s, "echo typed-$((%d))-\r", n)
		for !strings.Contains(s.screen.String(), fmt.Sprintf("typed-%d-", n)) && err == nil {
			err = pace.Sleep(t.Context(), 10*time.Millisecond)
		}
		return err
	})
	r.target = r.start("shim-3")
	assert.NilError(t, exited(t, r.fleet.Shim))
	done.Store(true)
	expect.Eventually(t, "actions and keys are all answered", func() bool { return len(acted)+len(typed) == 2 })
	(<-typed).In(t)
	expect.Same(t, stale.run(t, "wc -l <steps"), fmt.Sprint((<-acted).In(t)))

	r.wantHost(t, "shim-3")
	r.wantCounting(t, r.before)
	expect.Same(t, r.run(t, identity), was)
	expect.Same(t, expect.OK(stale.api.Act(keyed, r.ID, once, nil)).In(t), first)
	s.enter(t, "echo answer-$kept; exit 5")
	s.wantExit(t, 5)
	expect.Text(t, s.screen.String(), "answer-42")
	awaitText(t, &viewer.feed, "answer-42")
	var unusual []string
	for _, row := range r.settledLog(t) {
		if row.Action == "moved" || row.Outcome != rig.OutcomeOK {
			unusual = append(unusual, row.Action+" "+row.Outcome)
		}
	}
	expect.Same(t, unusual, []string{"moved ok"})
}

func (r *removal) testSecondMove(t *testing.T) {
	setHibernate(t, r.api, 2)
	sleeper := open(t, r.api, schema.OpenRequest{Record: true})
	sleeper.run(t, "echo on-the-first-host")
	before := sleeper.count(t)
	expect.OK(r.api.ChangeSettings(t.Context(), schema.SettingsChange{ControlLeaseS: 3600})).In(t)
	r.take(t, true)
	sleeper.awaitHibernation(t)
	last := r.start("shim-4")
	expect.OK(r.fleet.Operator.DrainHost(t.Context(), "shim-3", schema.DrainRequest{})).In(t)
	assert.NilError(t, exited(t, r.target))
	sleeper.wantHost(t, "shim-4")
	sleeper.awaitHibernation(t)
	expect.Same(t, len(machinesOf(t, last)), 1)
	sleeper.wantCounting(t, before)
	expect.Same(t, expect.OK(r.api.Rig(t.Context(), r.ID)).In(t).Private, true)
	r.handBack(t)
	r.wantCounting(t, r.before)
	sleeper.run(t, "echo on-the-second-host")
	sleeper.wantRecorded(t, "on-the-first-host", "on-the-second-host")
}
