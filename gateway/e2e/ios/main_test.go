// Package ios tests iOS rigs through the real binaries, with stand-ins for
// simctl and WebDriverAgent.
package ios

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func TestMain(m *testing.M) {
	if socket := os.Getenv(socketVariable); socket != "" {
		os.Exit(runXcrun(socket))
	}
	os.Exit(m.Run())
}

// world is a fleet with a host for terminals, to which a Mac is added.
type world struct {
	*stack.Fleet
	mac            *mac
	binaries       stack.Binaries
	dir, workspace string
	// mirror serves the bridge, whose checksum is checksum.
	mirror, checksum string
	macShim          *stack.Daemon
	agent            *client.Client
}

func TestIOS(t *testing.T) {
	w := &world{mac: newMac(t), dir: stacktest.ShortDir(t)}
	w.binaries = stacktest.Build(t)
	w.serveBridge(t)
	w.Fleet = stacktest.Fleet(t, w.binaries, w.dir, stacktest.ContainerHost()...)
	w.workspace = must(w.Admin.Me(t.Context())).WorkspaceID
	w.agent = w.Admin.WithToken(must(w.Admin.CreateToken(t.Context(), schema.TokenRequest{Name: "agent", Kind: schema.Agent})).Secret)

	t.Run("without Xcode", w.withoutXcode)
	t.Setenv("PATH", w.mac.bin+":"+os.Getenv("PATH"))
	w.macShim = must(w.AddShim(t.Context(), "mac", w.macFlags()...))
	t.Cleanup(func() { assert.NilError(t, w.macShim.Stop()) })
	t.Run("bridge", w.bridge)
	t.Run("console", w.console)
	t.Run("verbs", w.verbs)
	t.Run("lanes", w.lanes)
	t.Run("without consent", w.withoutConsent)
	t.Run("life", w.life)
	t.Run("verify", w.verify)
	t.Run("sweep", w.sweep)
	t.Run("with consent", w.withConsent)
}

func (w *world) macFlags(more ...string) []string {
	return append([]string{
		"--allow-backend", "ios-simulator", "--pool-size", "0", "--memory-overcommit", "16",
		"--ios-bridge-url", w.mirror, "--egress-allow-cidr", "127.0.0.1/32",
	}, more...)
}

func (w *world) serveBridge(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, mode := range map[string]os.FileMode{"Info.plist": 0o644, "Runner": 0o755} {
		header := &zip.FileHeader{Name: "WebDriverAgentRunner-Runner.app/" + name}
		header.SetMode(mode)
		must(io.WriteString(must(archive.CreateHeader(header)), runnerID))
	}
	assert.NilError(t, archive.Close())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(file.Bytes()) }))
	t.Cleanup(server.Close)
	w.mirror, w.checksum = server.URL, fmt.Sprintf("%x", sha256.Sum256(file.Bytes()))
}

// send gives the status and the body of the answer.
func (w *world) send(token, method, path, body string) string {
	request := must(http.NewRequest(method, w.URL()+path, strings.NewReader(body)))
	if request.Header.Set("Content-Type", "application/json"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return fmt.Sprintf("%d %s", response.StatusCode, must(io.ReadAll(response.Body)))
}

func (w *world) tryOpen(t *testing.T, surface rig.Surface) (rig.Rig, error) {
	return w.agent.OpenReady(t.Context(), schema.OpenRequest{Surface: surface, ConversationID: strings.ReplaceAll(t.Name(), "/", "-")}, func(string) {})
}

// opened is a rig that closes with its test.
type opened struct {
	rig.Rig
	t *testing.T
	w *world
}

func (w *world) open(t *testing.T, surface rig.Surface) opened {
	t.Helper()
	r, err := w.tryOpen(t, surface)
	assert.NilError(t, err)
	t.Cleanup(func() { w.send(w.AdminToken, "DELETE", "/v1/rigs/"+r.ID, "") })
	return opened{r, t, w}
}

func (o opened) try(body string) (result rig.Result, err error) {
	answer, err := o.w.agent.ActJSON(o.t.Context(), o.ID, []byte(body))
	if err == nil {
		err = json.Unmarshal(answer, &result)
	}
	return result, err
}

func (o opened) act(body string) rig.Result {
	o.t.Helper()
	result, err := o.try(body)
	assert.NilError(o.t, err)
	return result
}

func (o opened) refuses(body string, code rig.Code, words ...string) {
	o.t.Helper()
	_, err := o.try(body)
	expect.Code(o.t, err, code, words...)
}

func (o opened) await(phase rig.Phase) (now rig.Rig) {
	o.t.Helper()
	expect.Success(o.t, "the rig is "+string(phase), func() error {
		if now = must(o.w.Admin.Rig(o.t.Context(), o.ID)); now.Phase != phase {
			return fmt.Errorf("it is %s (%s)", now.Phase, now.Detail)
		}
		return nil
	})
	return now
}

func write(t *testing.T, path, content string) {
	assert.NilError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	assert.NilError(t, os.WriteFile(path, []byte(content), 0o644))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
