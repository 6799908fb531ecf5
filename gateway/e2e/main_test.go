// Package e2e tests the real binaries, on real virtual machines, from outside.
package e2e

import (
	"context"
	"log"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/bucket/buckettest"
	"github.com/rigs/rigs/shim/rig"
)

var (
	binaries stack.Binaries
	// shared serves every test that neither stops it nor counts its processes.
	shared *stack.Up

	archiveFlags = []string{"--archive", "s3://" + buckettest.Name + "/fleet"}
)

// hostFlags keep no pool, so that every machine is one that a test opened.
func hostFlags(more ...string) []string {
	return append([]string{"--allow-backend", "qemu-tcg", "--pool-size", "0"}, more...)
}

func TestMain(m *testing.M) {
	err := stacktest.Main([]string{"--allow-backend", "qemu-tcg", "--allow-backend", "runc"}, func(built stack.Binaries, up *stack.Up) int {
		binaries, shared = built, up
		return m.Run()
	})
	if err != nil {
		log.Fatal(err)
	}
}

// plain gives binaries with no race detector, for a test of sheer size. Smaller
// tests run the same code under it.
func plain(t *testing.T) stack.Binaries {
	t.Helper()
	return expect.OK(stack.Plain.Build(t.Context(), t.TempDir())).In(t)
}

// startUp runs a `rig up` for one test, which may stop or kill it.
func startUp(t *testing.T, dataDir string, flags ...string) *stack.Up {
	t.Helper()
	return startUpWith(t, binaries, dataDir, flags...)
}

func startUpWith(t *testing.T, binaries stack.Binaries, dataDir string, flags ...string) *stack.Up {
	t.Helper()
	up := expect.OK(binaries.Up(t.Context(), dataDir, hostFlags(flags...)...)).In(t)
	t.Cleanup(func() {
		if err := up.Stop(); err != nil && !strings.Contains(err.Error(), "signal: killed") {
			t.Error(err)
		} else if t.Failed() {
			t.Logf("`rig up` wrote:\n%s", &up.Stderr)
		}
	})
	return up
}

// archivingFleet has one shim, and an archive in S3 that its daemons reach at endpoint.
func archivingFleet(t *testing.T, binaries stack.Binaries, s3 *buckettest.Server, endpoint string) *stack.Fleet {
	t.Helper()
	fleet := expect.OK(binaries.Hostless(t.Context(), stacktest.ShortDir(t))).In(t)
	t.Cleanup(func() { assert.NilError(t, fleet.Stop()) })
	env := s3.Env()
	env["AWS_ENDPOINT_URL_S3"] = endpoint
	assert.NilError(t, fleet.Reconfigure(t.Context(), env, archiveFlags))
	fleet.Shim = expect.OK(fleet.AddShim(t.Context(), "shim-1", hostFlags(archiveFlags...)...)).In(t)
	return fleet
}

// newWorkspace gives the admin of a workspace whose settings no other test sees.
func newWorkspace(t *testing.T) *client.Client {
	t.Helper()
	operator := shared.Admin.WithToken(shared.Credentials.OperatorToken)
	return operator.WithToken(expect.OK(operator.CreateWorkspace(t.Context(), t.Name())).In(t).AdminToken)
}

// machine is an open terminal rig.
type machine struct {
	rig.Rig
	api *client.Client
}

func open(t *testing.T, api *client.Client, request schema.OpenRequest) machine {
	t.Helper()
	request.Surface = schema.SurfaceTerminal
	opened := expect.OK(api.OpenReady(t.Context(), request, func(string) {})).In(t)
	if api == shared.Admin || api == shared.Agent {
		closeLater(t, opened.ID)
	}
	return machine{opened, api}
}

// openContainer is for a test to which a virtual machine would add nothing.
func openContainer(t *testing.T, api *client.Client) machine {
	t.Helper()
	return open(t, api, schema.OpenRequest{Backend: "runc"})
}

func closeLater(t *testing.T, id string) {
	t.Cleanup(func() { expect.OK(shared.Admin.Close(context.WithoutCancel(t.Context()), id)).In(t) })
}

// try gives a command's exit code, and its standard output and error.
func (m machine) try(t *testing.T, command string) (int, string) {
	t.Helper()
	data := expect.OK(m.api.Exec(t.Context(), m.ID, rig.ExecArgs{Command: command})).In(t)
	if data.TimedOut || data.Stdout == nil || data.Stderr == nil {
		t.Fatalf("%s: timed out, or wrote what is not text: %+v", command, data)
	}
	return data.ExitCode, strings.TrimSpace(*data.Stdout + *data.Stderr)
}

func (m machine) run(t *testing.T, command string) string {
	t.Helper()
	code, output := m.try(t, command)
	if code != 0 {
		t.Fatalf("%s: exit code %d\n%s", command, code, output)
	}
	return output
}

func (m machine) log(t *testing.T) []schema.LogEntry {
	t.Helper()
	return expect.OK(client.Collect(m.api.Log(t.Context(), m.ID))).In(t)
}

// settledLog waits for outcomes, which are recorded after an action answers.
func (m machine) settledLog(t *testing.T) (entries []schema.LogEntry) {
	t.Helper()
	expect.Eventually(t, "every outcome is logged", func() bool {
		entries = m.log(t)
		return !slices.ContainsFunc(entries, func(e schema.LogEntry) bool { return e.Outcome == schema.OutcomePending })
	})
	return entries
}

func (m machine) await(t *testing.T, phase rig.Phase) (now rig.Rig) {
	t.Helper()
	expect.Eventually(t, "the rig is "+string(phase), func() bool {
		now = expect.OK(m.api.Rig(t.Context(), m.ID)).In(t)
		return now.Phase == phase || now.Phase.Ended()
	})
	if now.Phase != phase {
		t.Fatalf("the rig is %s (%s: %s), want %s", now.Phase, now.CloseReason, now.Detail, phase)
	}
	return now
}
