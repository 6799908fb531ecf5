package e2e

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func newToken(t *testing.T, admin *client.Client, name string, kind schema.PrincipalKind) string {
	t.Helper()
	return expect.OK(admin.CreateToken(t.Context(), schema.TokenRequest{Name: name, Kind: kind})).In(t).Secret
}

// agentAndPerson opens a rig in a workspace of its own, whose admin is the person.
func agentAndPerson(t *testing.T, settings schema.SettingsChange) (agent, person machine) {
	t.Helper()
	admin := newWorkspace(t)
	expect.OK(admin.ChangeSettings(t.Context(), settings)).In(t)
	agent = open(t, admin.WithToken(newToken(t, admin, "bot", schema.Agent)), schema.OpenRequest{Backend: "runc"})
	return agent, machine{agent.Rig, admin}
}

func (m machine) take(t *testing.T, private bool) {
	t.Helper()
	expect.OK(m.api.TakeControl(t.Context(), m.ID, schema.TakeRequest{Private: &private})).In(t)
}

func (m machine) handBack(t *testing.T) {
	t.Helper()
	expect.OK(m.api.ReleaseControl(t.Context(), m.ID)).In(t)
}

func (m machine) act(t *testing.T, verb string, args map[string]any) (rig.Result, error) {
	return m.api.Act(t.Context(), m.ID, client.Action{Verb: verb, Args: args}, nil)
}

// begin returns once the action has its row.
func (m machine) begin(t *testing.T, verb string, args map[string]any) <-chan expect.Result[rig.Result] {
	t.Helper()
	rows, done := len(m.log(t)), make(chan expect.Result[rig.Result], 1)
	go func() { done <- expect.OK(m.act(t, verb, args)) }()
	expect.Eventually(t, verb+" begins", func() bool { return len(m.log(t)) > rows })
	return done
}

func TestTakeoverInTheMiddleOfACommand(t *testing.T) {
	t.Parallel()
	agent, person := agentAndPerson(t, schema.SettingsChange{})
	var server rig.ProcessData
	expect.OK(agent.api.Act(t.Context(), agent.ID, client.Action{Verb: "exec", Args: rig.ExecArgs{Command: "sleep 600", Background: true}}, &server)).In(t)
	bystander := openShell(t, machine{agent.Rig, person.api.WithToken(newToken(t, person.api, "bob", schema.Human))}, 200, 24)
	bystander.enter(t, "echo $((6*7))")
	awaitText(t, &bystander.screen, "42")
	long := agent.begin(t, "exec", map[string]any{"command": "while :; do echo >>ticks; done"})
	person.run(t, "until [ -e ticks ]; do sleep 0.05; done")
	watching := agent.begin(t, "process_output", map[string]any{"process_id": server.ProcessID, "wait_s": 300})

	person.take(t, false)
	if sizes := strings.Fields(person.run(t, "stat -c %s ticks; sleep 0.3; stat -c %s ticks")); sizes[0] != sizes[1] {
		t.Errorf("the command wrote on after the takeover: %v", sizes)
	}
	expect.Code(t, (<-long).Err, rig.ControlHeld)
	bystander.enter(t, "touch intruder")
	awaitText(t, &bystander.screen, "human:admin holds control")
	if len(watching) > 0 {
		t.Errorf("an observation ended with %+v", <-watching)
	}
	person.take(t, true)
	expect.Code(t, (<-watching).Err, rig.ControlHeld)
	_, err := person.act(t, "exec", map[string]any{"command": "echo secret", "background": true})
	expect.Code(t, err, rig.Invalid)
	secret := openShell(t, person, 80, 24)
	secret.enter(t, ": hunter2; exit 3")
	secret.wantExit(t, 3)

	person.handBack(t)
	after := expect.OK(agent.act(t, "process_output", map[string]any{"process_id": server.ProcessID})).In(t)
	expect.Text(t, fmt.Sprint(after.Data, after.Notes), "running:true", "A person (human:admin) took control and handed it back")
	if again := expect.OK(agent.act(t, "exec", map[string]any{"command": "true"})).In(t); len(again.Notes) > 0 {
		t.Errorf("the note came twice: %q", again.Notes)
	}
	bystander.enter(t, "echo $((7*8))")
	awaitText(t, &bystander.screen, "56")
	agent.run(t, "[ ! -e intruder ] && ! grep -s hunter2 .bash_history")
}

func TestAgentAsksForAPersonAndWaits(t *testing.T) {
	t.Parallel()
	const idleS = 4
	agent, person := agentAndPerson(t, schema.SettingsChange{IdleS: map[rig.Kind]int{rig.Terminal: idleS}, ControlLeaseS: 3 * idleS})
	wait := func(seconds float64) string {
		t.Helper()
		return fmt.Sprint(expect.OK(agent.act(t, "wait_for_control", map[string]any{"timeout_s": seconds})).In(t).Data)
	}
	staysReady := func() {
		t.Helper()
		until := time.Now().Add((idleS + 1) * time.Second)
		expect.Eventually(t, "the idle window has passed", func() bool {
			if phase := expect.OK(agent.api.Rig(t.Context(), agent.ID)).In(t).Phase; phase != rig.Ready {
				t.Fatalf("a pinned rig is %s", phase)
			}
			return time.Now().After(until)
		})
	}
	expect.OK(agent.act(t, "request_control", map[string]any{"reason": "Sign in"})).In(t)
	staysReady()
	expect.Text(t, wait(0.1), "timed_out:true")
	waiting := agent.begin(t, "wait_for_control", nil)
	person.take(t, true)
	expect.Text(t, wait(0.1), "timed_out:true", "controller:human:admin")
	person.handBack(t)
	expect.Text(t, fmt.Sprint((<-waiting).In(t).Data), "handed_back:true", "change:handed_back")
	expect.Text(t, wait(0), "timed_out:true")

	person.take(t, false)
	person.handBack(t)
	expect.Text(t, wait(0), "handed_back:true")

	person.take(t, false)
	staysReady()
	expect.Text(t, wait(60), "change:lapsed")
	agent.run(t, "true")
	agent.await(t, rig.Parked)
}

// containerFleet has two gateways, and gives a client of the second.
func containerFleet(t *testing.T, shimFlags ...string) (*stack.Fleet, *client.Client) {
	t.Helper()
	fleet := stacktest.Fleet(t, binaries, stacktest.ShortDir(t), stacktest.ContainerHost(shimFlags...)...)
	second, api, err := fleet.AddGateway(t.Context())
	assert.NilError(t, err)
	t.Cleanup(func() { assert.NilError(t, second.Stop()) })
	return fleet, api
}

func TestNoActionLandsAfterATakeoverOnAnotherGateway(t *testing.T) {
	t.Parallel()
	fleet, second := containerFleet(t)
	person := openContainer(t, fleet.Admin)
	agent := machine{person.Rig, second.WithToken(newToken(t, fleet.Admin, "bot", schema.Agent))}
	var landed, refused atomic.Int64
	var over atomic.Bool
	var agents sync.WaitGroup
	defer agents.Wait()
	defer over.Store(true)
	for range 4 {
		agents.Go(func() {
			for !over.Load() {
				if _, err := agent.act(t, "exec", map[string]any{"command": "echo >>marks"}); err == nil {
					landed.Add(1)
				} else if refused.Add(1); !rig.HasCode(err, rig.ControlHeld) {
					t.Error(err)
					return
				}
			}
		})
	}
	marks := func() string {
		return fmt.Sprint(expect.OK(person.act(t, "read_file", map[string]any{"path": "marks"})).In(t).Data.(map[string]any)["size"])
	}
	for range 20 {
		before := landed.Load()
		expect.Eventually(t, "the agent is at work", func() bool { return landed.Load() > before+4 })
		person.take(t, false)
		then, before := marks(), refused.Load()
		expect.Eventually(t, "the agent is refused", func() bool { return refused.Load() > before+8 })
		if now := marks(); now != then {
			t.Fatalf("the marks went from %s to %s after the takeover returned", then, now)
		}
		person.handBack(t)
	}
}

func TestViewPrintsASignin(t *testing.T) {
	t.Parallel()
	m := openContainer(t, shared.Admin)
	expect.Text(t, rigCLI(t, "view", m.ID).exits(t, 0).stdout, shared.Credentials.URL+"/rigs/"+m.ID+"#signin=")
	expect.Text(t, shared.Stdout.String(), shared.Credentials.URL+"/#signin=")
}
