// Package dialects drives real rigs with the vendors' own Go types. It is the one
// package that imports their SDKs, which are slow to compile.
package dialects

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"image"
	_ "image/jpeg"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const siteHost = "site.test"

type object = map[string]any

func TestTheSDKsAreNotShipped(t *testing.T) {
	root, err := stack.Root(t.Context())
	assert.NilError(t, err)
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "./gateway/cmd/...", "./shim/cmd/rig-guest")
	list.Dir = root
	packages, err := list.Output()
	assert.NilError(t, err)
	expect.Text(t, string(packages), "rigs/gateway/dialect\n")
	for name := range strings.Lines(string(packages)) {
		if strings.HasPrefix(name, "github.com/anthropics/") || strings.HasPrefix(name, "github.com/openai/") {
			t.Errorf("the binaries depend on %s", name)
		}
	}
}

func TestVendorsCalls(t *testing.T) {
	up := stacktest.Up(t, stacktest.Build(t), t.TempDir(), stacktest.ContainerHost(stacktest.Loopback(t, siteHost)...)...)
	t.Run("desktop", func(t *testing.T) { testDesktop(t, up) })
	t.Run("browser", func(t *testing.T) { testBrowser(t, up) })
	t.Run("the manual's loops", func(t *testing.T) { testLoops(t, up) })
}

// agent acts on one rig.
type agent struct {
	*testing.T
	up *stack.Up
	id string
	// key is the Idempotency-Key of its requests.
	key string
}

func open(t *testing.T, up *stack.Up, request schema.OpenRequest) agent {
	request.Backend = "runc"
	opened, err := up.Admin.OpenReady(t.Context(), request, func(string) {})
	assert.NilError(t, err)
	t.Cleanup(func() {
		_, err := up.Admin.Close(context.WithoutCancel(t.Context()), opened.ID)
		assert.NilError(t, err)
	})
	return agent{T: t, up: up, id: opened.ID}
}

func (a agent) run(name string, test func(agent)) {
	a.Run(name, func(t *testing.T) { test(agent{T: t, up: a.up, id: a.id}) })
}

func (a agent) act(verb string, args object) rig.Result {
	a.Helper()
	result, err := a.up.Agent.Act(a.Context(), a.id, client.Action{Verb: verb, Args: args}, nil)
	assert.NilError(a.T, err)
	return result
}

// post decodes the answer, and gives its status and the failure in its header.
func (a agent) post(vendor string, body, answer any) (int, url.Values) {
	a.Helper()
	encoded, err := json.Marshal(body)
	assert.NilError(a.T, err)
	request, err := http.NewRequestWithContext(a.Context(), http.MethodPost, a.up.Credentials.URL+"/v1/rigs/"+a.id+"/dialects/"+vendor, bytes.NewReader(encoded))
	assert.NilError(a.T, err)
	request.Header.Set("Authorization", "Bearer "+a.up.Credentials.AgentToken)
	request.Header.Set("Idempotency-Key", a.key)
	response, err := http.DefaultClient.Do(request)
	assert.NilError(a.T, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	assert.NilError(a.T, err)
	if _, wanted := answer.(*schema.Problem); !wanted && response.StatusCode != http.StatusOK {
		a.Fatalf("%s: %s", encoded, data)
	}
	assert.NilError(a.T, json.Unmarshal(data, answer))
	failure, err := url.ParseQuery(response.Header.Get("Rigs-Failure"))
	assert.NilError(a.T, err)
	return response.StatusCode, failure
}

// wantHeight checks a still of the full width.
func (a agent) wantHeight(encoded string, height int) {
	a.Helper()
	const width = 1280
	still, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	if err != nil || still.Width != width || still.Height != height {
		a.Errorf("the still is %d×%d (%v), want %d×%d", still.Width, still.Height, err, width, height)
	}
}

func (a agent) eventually(want string, look func() string) {
	a.Helper()
	expect.Success(a, "it shows "+want, func() error {
		if got := look(); !strings.Contains(got, want) {
			return errors.New(got)
		}
		return nil
	})
}
