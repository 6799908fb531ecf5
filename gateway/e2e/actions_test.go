package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func execAction(command string) client.Action {
	return client.Action{Verb: "exec", Args: rig.ExecArgs{Command: command}}
}

func TestBatchStopsAtTheFirstFailure(t *testing.T) {
	t.Parallel()
	m := openContainer(t, shared.Agent)
	steps := expect.OK(m.api.Batch(t.Context(), m.ID,
		client.Action{Verb: "write_file", Args: rig.WriteFileArgs{Path: "a/note", Text: new("first")}},
		execAction("cat a/note"),
		client.Action{Verb: "read_file", Args: rig.ReadFileArgs{Path: "missing"}},
		execAction("touch too-far"),
	)).In(t)
	if len(steps) != 3 || steps[0].Error != nil || steps[1].Error != nil || steps[2].Error == nil {
		t.Fatalf("got %+v, want two results and a failure", steps)
	}
	expect.Text(t, fmt.Sprint(steps[1].Data), "stdout:first")

	var rows []string
	for _, entry := range m.settledLog(t) {
		rows = append(rows, fmt.Sprint(entry.Principal, " ", entry.Action, " ", entry.Outcome))
	}
	want := []string{"agent:agent write_file ok", "agent:agent exec ok", "agent:agent read_file " + string(steps[2].Error.Code)}
	if diff := cmp.Diff(want, rows[max(0, len(rows)-len(want)):]); diff != "" {
		t.Errorf("log (-want +got):\n%s", diff)
	}
	m.run(t, "test ! -e too-far")
}

func TestOneKeyRunsOnce(t *testing.T) {
	t.Parallel()
	m := openContainer(t, shared.Agent)
	keyed := client.WithIdempotencyKey(t.Context(), "once")
	action := execAction("echo ran >>runs; cat /proc/sys/kernel/random/uuid")
	results := make([]rig.Result, 8)
	var calls errgroup.Group
	for i := range results {
		calls.Go(func() (err error) {
			results[i], err = m.api.Act(keyed, m.ID, action, nil)
			return err
		})
	}
	assert.NilError(t, calls.Wait())
	late := expect.OK(m.api.Act(keyed, m.ID, action, nil)).In(t)
	for _, result := range results {
		if diff := cmp.Diff(late, result); diff != "" {
			t.Errorf("one key gave two results:\n%s", diff)
		}
	}
	_, err := m.api.Act(keyed, m.ID, execAction("echo other >>runs"), nil)
	expect.Code(t, err, rig.Invalid)

	batch := client.WithIdempotencyKey(t.Context(), "batch")
	for range 2 {
		expect.OK(m.api.Batch(batch, m.ID, execAction("echo step >>runs"), execAction("echo step >>runs"))).In(t)
	}
	if got := m.run(t, "cat runs"); got != "ran\nstep\nstep" {
		t.Errorf("the commands wrote %q", got)
	}
}

func TestRedisNeverHoldsASecret(t *testing.T) {
	t.Parallel()
	up := startUp(t, t.TempDir())
	const secret = "hunter2-swordfish-correct-horse"
	m := open(t, up.Admin, schema.OpenRequest{Env: rig.Env{"AT_OPEN": secret}})
	expect.OK(up.Agent.Batch(t.Context(), m.ID,
		client.Action{Verb: "exec", Args: rig.ExecArgs{Command: "tee copy # " + secret, Stdin: secret, Env: rig.Env{"NOW": secret}}},
		client.Action{Verb: "exec", Args: rig.ExecArgs{Argv: []string{"echo", secret}}},
		client.Action{Verb: "write_file", Args: rig.WriteFileArgs{Path: "logged-path", Text: new(secret)}},
		client.Action{Verb: "read_file", Args: rig.ReadFileArgs{Path: "logged-path"}},
	)).In(t)
	expect.Text(t, m.run(t, `echo "$AT_OPEN $(cat copy) $(cat logged-path)"`), secret+" "+secret+" "+secret)
	shell := openShell(t, m, 80, 24)
	shell.enter(t, "echo "+secret+"; exit")
	shell.wantExit(t, 0)
	expect.Text(t, fmt.Sprint(m.settledLog(t)), "program:tee", "program:echo")
	assert.NilError(t, up.Stop())

	var stored []byte
	assert.NilError(t, filepath.WalkDir(filepath.Join(up.DataDir, "redis"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			stored = append(stored, expect.OK(os.ReadFile(path)).In(t)...)
		}
		return err
	}))
	if !bytes.Contains(stored, []byte("logged-path")) {
		t.Fatal("Redis's files do not hold the log in a form that this test can search")
	}
	stored = append(stored, up.Stderr.String()...)
	tokens := up.Credentials
	for _, text := range []string{secret, base64.RawStdEncoding.EncodeToString([]byte(secret[:30])), tokens.AdminToken, tokens.AgentToken, tokens.OperatorToken} {
		if bytes.Contains(stored, []byte(text)) {
			t.Errorf("Redis's files or the server's output hold %q", text)
		}
	}
}
