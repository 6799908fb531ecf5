package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// command is a run of a program that finds rig on PATH, and the shared server.
type command struct {
	*exec.Cmd
	stdout, stderr string
}

func newCommand(t *testing.T, program string, args ...string) *command {
	ctx, cancel := context.WithTimeout(t.Context(), expect.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(stack.Environ(), "RIG_DATA_DIR="+shared.DataDir, "PATH="+string(binaries)+":"+os.Getenv("PATH"))
	return &command{Cmd: cmd}
}

func rigCLI(t *testing.T, args ...string) *command { return newCommand(t, binaries.Rig(), args...) }

func (c *command) with(env ...string) *command {
	c.Env = append(c.Env, env...)
	return c
}

func (c *command) fed(input string) *command {
	c.Stdin = strings.NewReader(input)
	return c
}

func (c *command) exits(t *testing.T, want int) *command {
	t.Helper()
	var stdout, stderr strings.Builder
	c.Stdout, c.Stderr = &stdout, &stderr
	err := c.Run()
	c.stdout, c.stderr = stdout.String(), stderr.String()
	if c.ProcessState.ExitCode() != want {
		t.Fatalf("%s: %v, want exit code %d\n%.2000s%s", c.Cmd, err, want, c.stdout, c.stderr)
	}
	return c
}

func printed[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	assert.NilError(t, json.Unmarshal([]byte(rigCLI(t, append([]string{"--json"}, args...)...).exits(t, 0).stdout), &value))
	return value
}

func TestOpenListLogClose(t *testing.T) {
	t.Parallel()
	id := strings.TrimSpace(rigCLI(t, "open", "--conversation", "tour", "--ttl", "30m", "--disk", "1GB",
		"--label", "note=a;b=\x1b[2J", "--env", "GREETING=a;b,c=d", "--egress", "extra.test").exits(t, 0).stdout)
	closeLater(t, id)
	if got := printed[rig.Rig](t, "open", "terminal", "--conversation", "tour"); got.ID != id || got.DiskMB != 1024 || got.ExpiresAt.Sub(got.CreatedAt).Minutes() != 30 {
		t.Errorf("opening %s again gave %+v", id, got)
	}
	expect.Text(t, rigCLI(t, "exec", id, "--", "printenv", "GREETING").exits(t, 0).stdout, "a;b,c=d")
	expect.Text(t, rigCLI(t, "ls").exits(t, 0).stdout, id, "terminal", "ready", `note=a;b=\x1b[2J`)
	expect.Text(t, rigCLI(t, "egress", id).exits(t, 0).stdout, "extra.test")
	expect.Text(t, rigCLI(t, "log", id).exits(t, 0).stdout, "human:", `program="printenv"`, "argv=<17 bytes>")
	for flag, want := range map[string]int{"--label=note=a;b=\x1b[2J": 1, "--label=note=other": 0, "--conversation=tour": 1} {
		if got := printed[schema.RigList](t, "ls", flag).Rigs; len(got) != want {
			t.Errorf("ls %q gave %d rigs, want %d", flag, len(got), want)
		}
	}

	expect.Text(t, rigCLI(t, "close", "missing", id).exits(t, 1).stdout, id)
	if listed := rigCLI(t, "ls").exits(t, 0).stdout; strings.Contains(listed, id) {
		t.Errorf("a closed rig is listed:\n%s", listed)
	}
	expect.Text(t, rigCLI(t, "ls", "--all", "--conversation", "tour").exits(t, 0).stdout, id, "requested")
}

func TestActAndALongLog(t *testing.T) {
	t.Parallel()
	m := openContainer(t, shared.Admin)
	rigCLI(t, "act", m.ID, "write_file", "path=note", `text={"a": 1}`).exits(t, 0)
	expect.Text(t, rigCLI(t, "act", m.ID, "exec", `argv:=["cat","note"]`, "timeout_s=30").exits(t, 0).stdout, `{"a": 1}`)
	expect.Text(t, rigCLI(t, "act", m.ID, `{"action":"exec","command":"printf '\\033[2J'"}`).exits(t, 0).stdout, `\x1b[2J`)
	batch := "\uFEFF{\"actions\": [\r\n{\"action\":\"read_file\",\"path\":\"note\"}, {\"action\":\"read_file\",\"path\":\"missing\"}]}\r\n"
	failed := rigCLI(t, "act", m.ID, "-").fed(batch).exits(t, 1)
	expect.Text(t, failed.stdout+failed.stderr, `{"a": 1}`, "step 2 (read_file)")
	once := []string{"act", m.ID, "exec", "command=true", "--idempotency-key", "k"}
	if first, second := printed[rig.Result](t, once...), printed[rig.Result](t, once...); first.Seq != second.Seq {
		t.Errorf("one key ran as rows %d and %d", first.Seq, second.Seq)
	}

	read := `{"action":"read_file","path":"note"}`
	before := len(m.log(t))
	for range 3 {
		rigCLI(t, "act", m.ID, `{"actions":[`+strings.Repeat(read+",", rig.MaxBatch-1)+read+`]}`).exits(t, 0)
	}
	if got := len(printed[schema.Log](t, "log", m.ID).Entries); got != before+3*rig.MaxBatch {
		t.Errorf("the log has %d rows, want %d", got, before+3*rig.MaxBatch)
	}
}

func TestProblemsAreOneLine(t *testing.T) {
	t.Parallel()
	url := "RIG_URL=" + shared.Credentials.URL
	for _, test := range []struct {
		command *command
		code    int
		want    string
	}{
		{rigCLI(t, "opne"), 2, `"open"`},
		{rigCLI(t, "open", "--memory", "lots"), 2, "--memory"},
		{rigCLI(t, "open", "browser", "--engine", "lynx"), 1, "engine must be one of"},
		{rigCLI(t, "open", "--egress", "https://site.test/"), 1, "only the host"},
		{rigCLI(t, "ls", "--data-dir", ""), 2, "must not be empty"},
		{rigCLI(t, "act", "r", "exec", "command=\xff"), 2, "UTF-8"},
		{rigCLI(t, "ls").with(url, "RIG_JSON="), 1, "RIG_TOKEN"},
		{rigCLI(t, "ls").with(url, "RIG_TOKEN=wrong"), 1, "token"},
		{rigCLI(t, "act", "r", "{oops"), 1, "not valid JSON"},
		{rigCLI(t, "exec", "uname"), 125, "after --"},
		{rigCLI(t, "exec", "--wrong", "--", "true"), 125, "--wrong"},
		{rigCLI(t, "exec", "missing", "--", "true"), 125, "no such rig"},
		{rigCLI(t, "exec", "", "--", "true"), 125, "empty"},
		{rigCLI(t, "shell"), 125, "needs a terminal"},
		{rigCLI(t, "image", "build", "toaster"), 1, "terminal"},
		{rigCLI(t, "up", "--data-dir", t.TempDir(), "--listen", "0.0.0.0:0"), 1, "plain HTTP"},
	} {
		stderr := test.command.exits(t, test.code).stderr
		if !strings.Contains(strings.TrimPrefix(stderr, "rig: "), test.want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s printed %q, want one line with %q", test.command.Cmd, stderr, test.want)
		}
	}
	rigCLI(t, "ls", "--data-dir", t.TempDir()).with(url, "RIG_TOKEN="+shared.Credentials.AgentToken+"\r\n").exits(t, 0)
}

func TestImageDoctorAndVersion(t *testing.T) {
	t.Parallel()
	m := open(t, shared.Agent, schema.OpenRequest{})
	link := filepath.Join(t.TempDir(), "rig")
	assert.NilError(t, os.Symlink(binaries.Rig(), link))
	expect.Text(t, newCommand(t, link, "image", "build", "terminal", "--allow-backend", "qemu-tcg").exits(t, 0).stdout, "terminal is ready")
	expect.Text(t, rigCLI(t, "image", "ls").exits(t, 0).stdout, "tools-v")

	packs, name := t.TempDir(), "old-0123456789ab"
	assert.NilError(t, os.Mkdir(filepath.Join(packs, name), 0o700))
	expect.Text(t, rigCLI(t, "image", "ls", "--json", "--pack-dir", packs).exits(t, 0).stdout, fmt.Sprintf(`"name":%q`, name))
	rigCLI(t, "image", "rm", name, "--pack-dir", packs).exits(t, 0)
	rigCLI(t, "image", "rm", name, "--pack-dir", packs).exits(t, 1)

	type finding struct {
		Name string `json:"name"`
		OK   bool   `json:"ok"`
	}
	findings := printed[map[string][]finding](t, "doctor", "--allow-backend", "qemu-tcg")["findings"]
	if !slices.Contains(findings, finding{"backend", true}) || !slices.Contains(findings, finding{"redis", true}) {
		t.Errorf("doctor found %v", findings)
	}
	expect.Text(t, rigCLI(t, "doctor", "--allow-backend", "qemu-tcg").with("PATH="+t.TempDir()).exits(t, 1).stdout, "redis: neither", "make setup", "backend: ")
	expect.Text(t, rigCLI(t, "version").exits(t, 0).stdout, "rig ", "go1.")
	m.run(t, "true") // None of that disturbed the server in the same data folder.
}
