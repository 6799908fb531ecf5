// Package android tests Android rigs from outside, through the real adb server and
// a real adbd. See androidtest for what stands in.
package android

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/backend/android/androidtest"
	"github.com/rigs/rigs/shim/rig"
)

var (
	binaries  stack.Binaries
	shared    *stack.Up
	hostFlags = []string{"--allow-backend", "android-emulator", "--memory-overcommit", "100", "--egress-allow-cidr", "192.0.2.8/29"}
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "rigs-android-")
	if err != nil {
		log.Fatal(err)
	}
	sdk := filepath.Join(dir, "an sdk")
	if err = errors.Join(androidtest.MakeSDK(context.Background(), sdk), os.Setenv("ANDROID_HOME", sdk)); err == nil {
		err = stacktest.Main(stacktest.ContainerHost(hostFlags...), func(built stack.Binaries, up *stack.Up) int {
			binaries, shared = built, up
			return m.Run()
		})
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

// phone is an open Android rig.
type phone struct {
	rig.Rig
	api *client.Client
}

type args = map[string]any

func open(t *testing.T, api *client.Client) phone {
	t.Helper()
	opened, err := api.Open(t.Context(), schema.OpenRequest{Surface: rig.SurfaceMobile}, 90)
	assert.NilError(t, err)
	t.Cleanup(func() { _, _ = api.Close(context.WithoutCancel(t.Context()), opened.ID) })
	return phone{opened, api}
}

func (p phone) try(t *testing.T, verb string, with args, data any) (rig.Result, error) {
	t.Helper()
	step := args{"action": verb}
	for name, value := range with {
		step[name] = value
	}
	body, err := json.Marshal(step)
	if err == nil {
		body, err = p.api.ActJSON(t.Context(), p.ID, body)
	}
	result := rig.Result{Data: data}
	if err == nil {
		err = json.Unmarshal(body, &result)
	}
	return result, err
}

func (p phone) do(t *testing.T, verb string, with args) rig.Result {
	t.Helper()
	result, err := p.try(t, verb, with, nil)
	assert.NilError(t, err)
	return result
}

func (p phone) refuses(t *testing.T, verb string, with args, code rig.Code, words string) {
	t.Helper()
	_, err := p.try(t, verb, with, nil)
	expect.Code(t, err, code, words)
}

func (p phone) shell(t *testing.T, with args) (data rig.ExecData) {
	t.Helper()
	_, err := p.try(t, "shell", with, &data)
	assert.NilError(t, err)
	return data
}

// sh gives what a script that must succeed prints.
func (p phone) sh(t *testing.T, script string) string {
	t.Helper()
	data := p.shell(t, args{"argv": []string{"sh", "-c", script}})
	if data.ExitCode != 0 {
		t.Fatalf("%s: exit code %d: %s", script, data.ExitCode, *data.Stderr)
	}
	return *data.Stdout
}

// take gives one of the stand-in's records, and empties it.
func (p phone) take(t *testing.T, record string) string {
	t.Helper()
	return p.sh(t, fmt.Sprintf("touch /data/%[1]s; cat /data/%[1]s; rm /data/%[1]s", record))
}

func (p phone) await(t *testing.T, phase rig.Phase) (now rig.Rig) {
	t.Helper()
	expect.Eventually(t, "the rig is "+string(phase), func() bool {
		var err error
		now, err = p.api.Rig(t.Context(), p.ID)
		assert.NilError(t, err)
		return now.Phase == phase || now.Phase.Ended()
	})
	if now.Phase != phase {
		t.Fatalf("the rig is %s (%s), want %s", now.Phase, now.Detail, phase)
	}
	return now
}
