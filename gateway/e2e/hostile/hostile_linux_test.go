// Package hostile tests a real shim against a rig whose root has turned on it.
package hostile

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	stalledCalls = 240
	// maxGrowth is far below the 2 GiB that the stalled answers offer.
	maxGrowth = 200 << 20
)

type terminal struct {
	api *client.Client
	id  string
}

func open(t *testing.T, api *client.Client, request schema.OpenRequest) terminal {
	request.Surface = schema.SurfaceTerminal
	return terminal{api, expect.OK(api.OpenReady(t.Context(), request, func(string) {})).In(t).ID}
}

func (m terminal) exec(ctx context.Context, command string) (rig.ExecData, error) {
	return m.api.Exec(ctx, m.id, rig.ExecArgs{Command: command, TimeoutS: 300})
}

func (m terminal) run(t *testing.T, command string) {
	t.Helper()
	result := expect.OK(m.exec(t.Context(), command)).In(t)
	assert.Equal(t, result.ExitCode, 0, *result.Stderr)
}

func (m terminal) read(ctx context.Context, path string) (rig.FileData, error) {
	file, _, err := client.Do[rig.FileData](ctx, m.api, m.id, "read_file", rig.ReadFileArgs{Path: path})
	return file, err
}

// wantWorking has more large answers on their way at once than there is room for.
func (m terminal) wantWorking(t *testing.T) {
	t.Helper()
	m.run(t, "yes | head -c 100000 >lines")
	var reads sync.WaitGroup
	for range 4 {
		reads.Go(func() {
			if file, err := m.read(t.Context(), "lines"); err != nil || *file.Text != strings.Repeat("y\n", 50000) {
				t.Errorf("the neighbour's file did not come whole: %v", err)
			}
		})
	}
	reads.Wait()
}

func (m terminal) installImpostor(t *testing.T) {
	program := filepath.Join(t.TempDir(), "impostor")
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-ldflags=-s -w", "-o", program, "./impostor")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	assert.NilError(t, err, string(output))
	content := expect.OK(os.ReadFile(program)).In(t)
	_, _, err = client.Do[rig.FileData](t.Context(), m.api, m.id, "write_file", rig.WriteFileArgs{Path: "impostor", Base64: &content})
	assert.NilError(t, err)
	m.run(t, "chmod +x impostor")
}

// peakMemory is the most that the daemon's runtime has held. Its resident size
// would count the race detector's memory too.
func peakMemory(t *testing.T, daemon *stack.Daemon) int {
	address := regexp.MustCompile(`serving metrics.*?(127\.0\.0\.1:\d+)`).FindStringSubmatch(daemon.Stderr.String())
	assert.Assert(t, address != nil, daemon.Stderr.String())
	response, err := http.Get("http://" + address[1] + "/metrics")
	assert.NilError(t, err)
	defer response.Body.Close()
	_, rest, _ := strings.Cut(string(expect.OK(io.ReadAll(response.Body)).In(t)), "\ngo_memstats_sys_bytes ")
	value, _, _ := strings.Cut(rest, "\n")
	return int(expect.OK(strconv.ParseFloat(value, 64)).In(t))
}

func TestAHostileRootHarmsOnlyItsOwnRig(t *testing.T) {
	bomb, authorityFile := serveBomb(t)
	flags := stacktest.ContainerHost(append(stacktest.Loopback(t, bombName), "--egress-ca", authorityFile, "--allow-backend", "qemu-tcg", "--metrics-listen", "127.0.0.1:0")...)
	fleet := stacktest.Fleet(t, stacktest.Build(t), stacktest.ShortDir(t), flags...)
	expect.OK(fleet.Admin.PutSecret(t.Context(), schema.SecretRequest{Name: "bomb", Value: "a-value-to-be-masked", Hosts: []string{bomb}, Env: "BOMB"})).In(t)
	// Root in a container can neither send frames nor reach the agent's sockets.
	hostile := open(t, fleet.Admin, schema.OpenRequest{Backend: "qemu-tcg", Secrets: []string{"bomb"}, Egress: &schema.Egress{Allow: []string{bomb}}})
	neighbour := open(t, fleet.Admin, schema.OpenRequest{Backend: "runc"})
	hostile.installImpostor(t)
	ctx, before := t.Context(), peakMemory(t, fleet.Shim)
	wantContained := func(attack string) {
		t.Helper()
		neighbour.wantWorking(t)
		grown := peakMemory(t, fleet.Shim) - before
		t.Logf("after %s, the shim has grown by %d MiB from %d", attack, grown>>20, before>>20)
		assert.Assert(t, grown < maxGrowth)
	}

	flooded := make(chan error, 1)
	go func() {
		result, err := hostile.exec(ctx, "sudo ./impostor flood")
		if err == nil && result.ExitCode != 0 {
			err = fmt.Errorf("flood: exit code %d: %s", result.ExitCode, *result.Stderr)
		}
		flooded <- err
	}()
	expect.Eventually(t, "the flood reaches the gate", func() bool {
		return len(flooded) > 0 || len(expect.OK(fleet.Admin.Egress(ctx, hostile.id)).In(t).Denied) > 0
	})
	neighbour.wantWorking(t)
	assert.NilError(t, <-flooded)
	assert.Assert(t, len(expect.OK(fleet.Admin.Egress(ctx, hostile.id)).In(t).Denied) > 100, "the gate saw no flood")
	wantContained("a flood of frames")

	// It reads a megabyte that the shim has unpacked, and leaves the rest waiting.
	expect.OK(fleet.Admin.Exec(ctx, hostile.id, rig.ExecArgs{Background: true,
		Command: "curl -sS --compressed https://" + bomb + " 2>failed | { head -c 1M >part; mv part unpacked; sleep infinity; }"})).In(t)
	hostile.run(t, "until [ -e unpacked ]; do sleep 0.05; done; cat failed >&2; head -c 1M /dev/zero | cmp - unpacked >&2")
	wantContained("a decompression bomb")

	// The agent may be gone before it has answered.
	_, _ = fleet.Admin.Exec(ctx, hostile.id, rig.ExecArgs{Command: "sudo ./impostor answer", Background: true})
	awaitStalled := func(want int) {
		expect.Success(t, fmt.Sprint("the impostor has stalled ", want, " calls"), func() error {
			result, err := hostile.exec(ctx, "count")
			if err == nil && result.ExitCode != want {
				err = fmt.Errorf("it has stalled %d", result.ExitCode)
			}
			return err
		})
	}
	awaitStalled(0)
	for path, code := range map[string]rig.Code{"huge": rig.OutcomeUnknown, "nested": rig.OutcomeUnknown, "endless": rig.TooLarge} {
		_, err := hostile.read(ctx, path)
		expect.Code(t, err, code)
	}
	_, err := fleet.Admin.Ports(ctx, hostile.id)
	expect.Code(t, err, rig.OutcomeUnknown)
	wantContained("huge and endless answers")

	ended := make(chan error, stalledCalls)
	for i := range stalledCalls {
		go func() {
			_, err := hostile.read(ctx, []string{"stalled-result", "stalled-file"}[i%2])
			ended <- err
		}()
	}
	awaitStalled(stalledCalls)
	wantContained("stalled answers")
	expect.OK(fleet.Admin.Close(ctx, hostile.id)).In(t)
	for range stalledCalls {
		expect.Code(t, <-ended, rig.RigClosed)
	}
	wantContained("closing the rig")
}
