package soak

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/checkout"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/tape"
)

var namesTheDisk = regexp.MustCompile(`(?i)no space left|disk.* is (full|down to)|of disk left|disk would have less`)

func wantFullDisk(t *testing.T, err error) {
	t.Helper()
	if err == nil || !namesTheDisk.MatchString(err.Error()) {
		t.Errorf("got the error %v, want one that names the full disk", err)
	}
}

// pageByPage gives a full disk one more page after each failure, so that try
// meets the end of it at each of its writes, and goes on from what it left.
func (d disk) pageByPage(t *testing.T, try func() error) {
	t.Helper()
	defer d.leave(t, plenty)
	for free := int64(0); free < 64; free++ {
		d.leave(t, free*page)
		err := try()
		if err == nil {
			assert.Assert(t, free > 0, "it needed no room")
			return
		}
		wantFullDisk(t, err)
	}
	t.Fatal("it never worked")
}

// host is a `rig up` whose archive has a disk apart from the rest of its data.
type host struct {
	*stack.Up
	data, archive disk
	flags         []string
}

func newHost(t *testing.T, flags ...string) *host {
	h := &host{data: newDisk(t), flags: stacktest.ContainerHost(append(flags, "--archive-after", "1s")...)}
	h.archive = mountDisk(t, h.data.path("data/archive"))
	t.Cleanup(func() {
		if h.Up == nil {
			return
		}
		if assert.NilError(t, h.Stop()); t.Failed() {
			t.Logf("`rig up` wrote:\n%s", &h.Stderr)
		}
	})
	return h
}

func (h *host) start(t *testing.T) (err error) {
	h.Up, err = binaries.Up(t.Context(), h.data.path("data"), h.flags...)
	return err
}

func (h *host) open(t *testing.T, request schema.OpenRequest) string {
	t.Helper()
	request.Surface = schema.SurfaceTerminal
	return expect.OK(h.Agent.OpenReady(t.Context(), request, nil)).In(t).ID
}

func (h *host) run(t *testing.T, id, command string) string {
	t.Helper()
	data := expect.OK(h.Agent.Exec(t.Context(), id, rig.ExecArgs{Command: command})).In(t)
	assert.Assert(t, data.ExitCode == 0, *data.Stderr)
	return strings.TrimSpace(*data.Stdout)
}

func (h *host) log(t *testing.T, id string) []schema.LogEntry {
	t.Helper()
	return expect.OK(client.Collect(h.Agent.Log(t.Context(), id))).In(t)
}

func (h *host) awaitWarning(t *testing.T, words string) {
	t.Helper()
	warning := regexp.MustCompile(words + ".*")
	expect.Eventually(t, "the host warns: "+words, func() bool { return namesTheDisk.MatchString(warning.FindString(h.Stderr.String())) })
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.data.pageByPage(t, func() error { return h.start(t) })
	first := h.Credentials
	id := h.open(t, schema.OpenRequest{Record: true})

	t.Run("under a new rig", func(t *testing.T) { h.testOpen(t, id) })
	t.Run("under the archive", func(t *testing.T) { h.testArchive(t, id) })
	t.Run("under a pull", func(t *testing.T) { h.testPull(t, id) })
	t.Run("under the command's output", func(t *testing.T) { h.testOutput(t, id) })
	t.Run("under Redis", func(t *testing.T) { h.testRedis(t, id) })

	// It stops and starts with the disk full.
	logged := len(h.log(t, id))
	h.fillUnderRedis(t, id)
	assert.NilError(t, h.Stop())
	h.data.pageByPage(t, func() error { return h.start(t) })
	expect.Same(t, []string{h.Credentials.AdminToken, h.Credentials.AgentToken}, []string{first.AdminToken, first.AgentToken})
	assert.Assert(t, len(h.log(t, id)) >= logged)
	expect.Eventually(t, "the old rig has ended", func() bool { return expect.OK(h.Agent.Rig(t.Context(), id)).In(t).Phase.Ended() })
	expect.Same(t, h.run(t, h.open(t, schema.OpenRequest{}), "echo again"), "again")
}

func (h *host) testOpen(t *testing.T, running string) {
	h.data.leave(t, 1000<<20)
	defer h.data.leave(t, plenty)
	_, err := h.Agent.OpenReady(t.Context(), schema.OpenRequest{Surface: schema.SurfaceTerminal}, nil)
	expect.Code(t, err, rig.NoCapacity, "of disk left")
	expect.Same(t, h.run(t, running, "echo on >file; sync; cat file"), "on")
}

// fillUnderRedis gives how many actions ran before one was refused.
func (h *host) fillUnderRedis(t *testing.T, id string) (ran int) {
	t.Helper()
	h.data.leave(t, 0)
	for ; ran < 100; ran++ {
		if _, err := h.Agent.Exec(t.Context(), id, rig.ExecArgs{Command: "echo >>/dev/shm/runs"}); err != nil {
			expect.Code(t, err, rig.Unavailable, "its disk is full")
			return ran
		}
	}
	t.Fatal("no action was refused")
	return ran
}

func (h *host) testRedis(t *testing.T, id string) {
	h.run(t, id, "echo kept >note; sync")
	before := len(h.log(t, id))
	ran := h.fillUnderRedis(t, id)
	_, err := h.Agent.Open(t.Context(), schema.OpenRequest{Surface: schema.SurfaceTerminal}, 0)
	wantFullDisk(t, err)
	expect.Same(t, len(h.log(t, id)), before+ran)

	h.data.leave(t, plenty)
	expect.Success(t, "actions run again", func() error {
		_, err := h.Agent.Exec(t.Context(), id, rig.ExecArgs{Command: "touch /dev/shm/runs"})
		return err
	})
	expect.Same(t, h.run(t, id, "echo $(cat note; wc -l </dev/shm/runs)"), fmt.Sprint("kept ", ran))
}

// testArchive has a recording and a closed rig wait for room.
func (h *host) testArchive(t *testing.T, recorded string) {
	h.archive.leave(t, 0)
	h.run(t, recorded, "echo held$((6*7))")
	closed := h.open(t, schema.OpenRequest{})
	h.run(t, closed, "true")
	expect.OK(h.Agent.Close(t.Context(), closed)).In(t)
	h.awaitWarning(t, "archive rigs")
	h.awaitWarning(t, "store a recording")
	before := h.log(t, closed)

	h.archive.leave(t, plenty)
	expect.Eventually(t, "the closed rig is archived", func() bool {
		return len(expect.OK(filepath.Glob(h.archive.path("logs/*/"+closed+"/rig-*"))).In(t)) > 0
	})
	expect.Same(t, h.log(t, closed), before)
	expect.Eventually(t, "the recording has what was held back", func() bool {
		var feed []byte
		for _, span := range expect.OK(client.Collect(h.Agent.Recording(t.Context(), recorded))).In(t) {
			for _, event := range expect.OK(h.Agent.Segment(t.Context(), recorded, span.Number)).In(t) {
				if event.Kind == tape.Feed {
					feed = append(feed, event.Data...)
				}
			}
		}
		return bytes.Contains(feed, []byte("held42"))
	})
}

const commit = "git add . && git -c user.name=A -c user.email=a@example.test commit -qm "

func (h *host) testPull(t *testing.T, id string) {
	home := newDisk(t)
	shell := func(command string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
		cmd.Dir = string(home)
		output, err := cmd.CombinedOutput()
		assert.NilError(t, err, "%s", output)
		return strings.TrimSpace(string(output))
	}
	shell("git init -qb main && " + commit + "first")
	local := expect.OK(checkout.Open(t.Context(), string(home))).In(t)
	pushed := expect.OK(local.Push(t.Context(), h.Agent, id, false)).In(t)
	h.run(t, id, "cd "+pushed.Path+" && echo work >file && "+commit+"second")

	home.pageByPage(t, func() error {
		_, err := local.Pull(t.Context(), h.Agent, id)
		expect.Same(t, shell("git fsck --no-dangling --no-progress; find .git -name 'tmp*' -o -name '*.lock'"), "")
		return err
	})
	expect.Same(t, shell("git show "+checkout.Prefix(id)+"HEAD:file"), "work")
}

func (h *host) testOutput(t *testing.T, id string) {
	home := newDisk(t)
	home.leave(t, 0)
	for _, args := range [][]string{{"exec", id, "--", "echo hello"}, {"replay", id, "--asciicast"}, {"log", id}, {"ls", "--json"}} {
		file := expect.OK(os.Create(home.path("download"))).In(t)
		cmd, complaint := binaries.Command(t.Context(), args...), new(strings.Builder)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "RIG_DATA_DIR="+h.DataDir), file, complaint
		assert.Check(t, cmd.Run() != nil, "rig %s succeeded", args[0])
		wantFullDisk(t, fmt.Errorf("rig %s: %s", args[0], complaint))
		assert.NilError(t, file.Close())
	}
}
