package e2e

import (
	"crypto/tls"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store/redistest"
	"github.com/rigs/rigs/shim/rig"
)

// runScript starts what `make run` does once it has built the binaries.
func runScript(t *testing.T, backends ...string) *stack.Daemon {
	t.Helper()
	script := filepath.Join(expect.OK(stack.Root(t.Context())).In(t), "scripts", "run.sh")
	cmd := exec.Command(script, append([]string{binaries.Rig()}, backends...)...)
	cmd.Env = append(stack.Environ(), "RIG_DATA_DIR="+t.TempDir(), "RIG_LISTEN=127.0.0.1:0")
	daemon := expect.OK(stack.Start(cmd)).In(t)
	t.Cleanup(func() { _ = daemon.Stop() })
	return daemon
}

func TestMakeRunGreetsFromAMachineAndStopsCleanly(t *testing.T) {
	t.Parallel()
	run := runScript(t, "qemu-tcg")
	assert.NilError(t, run.Await(t.Context(), "Ctrl-C stops everything"))
	expect.Text(t, run.Stdout.String(), "a rig running Linux", "http://127.0.0.1:")
	started := expect.OK(run.Descendants()).In(t)
	assert.NilError(t, run.Stop())
	if left := slices.DeleteFunc(started, func(p stack.Process) bool { return !p.Running() }); len(left) > 0 {
		t.Errorf("Ctrl-C left %v", left)
	}
}

func TestEmulationIsNeverChosenUnasked(t *testing.T) {
	t.Parallel()
	up, err := binaries.Up(t.Context(), t.TempDir())
	if err == nil { // This host has an accelerator.
		defer func() { assert.NilError(t, up.Stop()) }()
		if m := open(t, up.Admin, schema.OpenRequest{}); m.Backend == "qemu-tcg" {
			t.Error("the rig is emulated")
		}
		return
	}
	expect.Text(t, err.Error(), "exit status 1", "--allow-backend qemu-tcg")
	if err = runScript(t).Await(t.Context(), "serving"); err == nil {
		t.Fatal("`make run` serves where `rig up` cannot")
	}
	expect.Text(t, err.Error(), "exit status 1", "make run EMULATE=1")
}

func TestRestartKeepsTheLogAndTheTokens(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		stop   func(*testing.T, *stack.Up)
		phase  rig.Phase
		reason rig.CloseReason
	}{
		"Ctrl-C":  {func(t *testing.T, up *stack.Up) { assert.NilError(t, up.Stop()) }, rig.Closed, rig.ServerShutdown},
		"SIGKILL": {func(_ *testing.T, up *stack.Up) { up.Kill() }, rig.Failed, rig.BackendFailure},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), strings.Repeat("too long for a socket, ", 6))
			first := startUp(t, dir)
			files := filesOf(t, first)
			m := open(t, first.Agent, schema.OpenRequest{})
			m.run(t, "true")
			before, started := m.settledLog(t), expect.OK(first.Descendants()).In(t)
			if len(before) == 0 || len(started) < 2 {
				t.Fatalf("want a log, Redis and a machine; got %v and %v", before, started)
			}
			test.stop(t, first)
			expect.Eventually(t, "every child has exited", func() bool { return !slices.ContainsFunc(started, stack.Process.Running) })

			second := startUp(t, dir)
			first.Credentials.URL = second.Credentials.URL
			if diff := cmp.Diff(first.Credentials, second.Credentials); diff != "" {
				t.Errorf("credentials (-first +second):\n%s", diff)
			}
			m.api = second.Agent
			if diff := cmp.Diff(before, m.log(t)); diff != "" {
				t.Errorf("log (-before +after):\n%s", diff)
			}
			if got := m.await(t, test.phase).CloseReason; got != test.reason {
				t.Errorf("close reason is %s, want %s", got, test.reason)
			}
			if diff := cmp.Diff(files, filesOf(t, second)); diff != "" {
				t.Errorf("files (-first start +second start):\n%s", diff)
			}
		})
	}
}

func redisOf(t *testing.T, up *stack.Up) stack.Process {
	t.Helper()
	children := expect.OK(up.Descendants()).In(t)
	i := slices.IndexFunc(children, func(p stack.Process) bool { return strings.HasSuffix(p.Name, "-server") })
	if i < 0 {
		t.Fatalf("Redis is not among %v", children)
	}
	return children[i]
}

func TestRigsOutliveARedisRestart(t *testing.T) {
	t.Parallel()
	up := startUp(t, t.TempDir())
	m := open(t, up.Agent, schema.OpenRequest{})
	m.run(t, "echo kept >/dev/shm/memory")
	redis := redisOf(t, up)
	assert.NilError(t, syscall.Kill(redis.PID, syscall.SIGTERM))
	expect.Eventually(t, "Redis has exited", func() bool { return !redis.Running() })
	expect.Text(t, m.run(t, "cat /dev/shm/memory"), "kept")
}

func TestDataFolderIsPrivateAndTakenOnce(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]fs.FileMode{".": 0o700, "client.json": 0o600, "secrets.json": 0o600} {
		if got := expect.OK(os.Stat(filepath.Join(shared.DataDir, name))).In(t).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
	expect.Text(t, rigCLI(t, "up", "--listen", "127.0.0.1:0").exits(t, 1).stderr, "already running")
	if diff := cmp.Diff(shared.Credentials, expect.OK(client.LoadCredentials(shared.DataDir)).In(t)); diff != "" {
		t.Errorf("the refused start changed client.json:\n%s", diff)
	}
	admin, agent := expect.OK(shared.Admin.Me(t.Context())).In(t), expect.OK(shared.Agent.Me(t.Context())).In(t)
	if admin.Kind != schema.Human || admin.Role != schema.Admin || agent.Kind != schema.Agent || agent.Role != schema.Member {
		t.Errorf("the tokens are %+v and %+v", admin, agent)
	}
}

func TestFailedStartLeavesNoCredentials(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	assert.NilError(t, shared.Credentials.Save(dir))
	failed := rigCLI(t, "up", "--data-dir", dir, "--listen", "127.0.0.1:0", "--allow-backend", "toaster").exits(t, 1)
	expect.Text(t, failed.stderr, "toaster")
	expect.Text(t, rigCLI(t, "ls", "--data-dir", dir).exits(t, 1).stderr, "start `rig up`")
}

func TestUpWithTLSAndAnotherRedis(t *testing.T) {
	t.Parallel()
	dir, certificate := t.TempDir(), newCertificate(t, "localhost")
	private := startUp(t, dir)
	assert.NilError(t, private.Stop())

	up := startUp(t, dir, "--redis", redistest.Start(t).URL, "--tls-cert", certificate.certFile, "--tls-key", certificate.keyFile)
	if children := expect.OK(up.Descendants()).In(t); len(children) > 0 {
		t.Errorf("it started %v", children)
	}
	trusting := expect.OK(client.New(up.Credentials.URL, up.Credentials.AdminToken, &tls.Config{RootCAs: certificate.pool, ServerName: "localhost"})).In(t)
	s := openShell(t, open(t, trusting, schema.OpenRequest{}), 80, 24)
	s.enter(t, "exit 4")
	s.wantExit(t, 4)
	trusting.CloseIdleConnections()

	renewed := newCertificate(t, "localhost")
	assert.NilError(t, os.Rename(renewed.certFile, certificate.certFile))
	assert.NilError(t, os.Rename(renewed.keyFile, certificate.keyFile))
	expect.Success(t, "a handshake with the renewed certificate", func() error {
		dialer := tls.Dialer{Config: &tls.Config{RootCAs: renewed.pool, ServerName: "localhost"}}
		conn, err := dialer.DialContext(t.Context(), "tcp", strings.TrimPrefix(up.Credentials.URL, "https://"))
		if err != nil {
			return err
		}
		return conn.Close()
	})
	assert.NilError(t, up.Stop())

	if back := startUp(t, dir); back.Credentials.AdminToken != private.Credentials.AdminToken {
		t.Error("going back to the private Redis lost its workspace")
	}
}

func TestSecondCtrlCExitsAtOnce(t *testing.T) {
	t.Parallel()
	up := expect.OK(binaries.Up(t.Context(), t.TempDir(), hostFlags()...)).In(t)
	t.Cleanup(up.Kill)
	// A frozen Redis holds the orderly stop up.
	redis := redisOf(t, up)
	assert.NilError(t, syscall.Kill(redis.PID, syscall.SIGSTOP))
	defer func() {
		_ = syscall.Kill(redis.PID, syscall.SIGCONT) // The kernel may have woken it already.
		expect.Eventually(t, "Redis has exited", func() bool { return !redis.Running() })
	}()
	assert.NilError(t, syscall.Kill(up.PID(), syscall.SIGINT))
	expect.Eventually(t, "the stop has begun", func() bool {
		_, err := client.LoadCredentials(up.DataDir)
		return err != nil
	})
	expect.Text(t, fmt.Sprint(up.Stop()), "exit status 130")
}
