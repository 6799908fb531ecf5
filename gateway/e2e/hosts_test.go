package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func exited(t *testing.T, daemon *stack.Daemon) error {
	ctx, cancel := context.WithTimeout(t.Context(), expect.Patience)
	defer cancel()
	return daemon.Wait(ctx)
}

func TestHostsJoinRenewDrainAndLeave(t *testing.T) {
	t.Parallel()
	dir := stacktest.ShortDir(t)
	fleet := stacktest.Fleet(t, binaries, dir, stacktest.ContainerHost()...)
	hosts := func(args ...string) string {
		return rigCLI(t, append(append([]string{"hosts"}, args...), fleet.OperatorFlags()...)...).exits(t, 0).stdout
	}
	start := func(name string, flags ...string) *stack.Daemon {
		shim := expect.OK(fleet.StartShim(t.Context(), name, stacktest.ContainerHost(flags...)...)).In(t)
		t.Cleanup(func() { _ = shim.Stop() })
		return shim
	}
	container := schema.OpenRequest{Backend: "runc"}
	early := open(t, fleet.Admin, container)

	assert.NilError(t, fleet.Gateway.Stop())
	fleet.GatewayFlags = []string{"--cert-life", "15s"}
	assert.NilError(t, fleet.StartGateway(t.Context()))
	second := start("shim-2", "--join-token", hosts("token", "create"))
	identity := filepath.Join(dir, "shim-2", "fleet", "host.pem")
	firstExpiry := expect.OK(tls.LoadX509KeyPair(identity, identity)).In(t).Leaf.NotAfter

	// A draining host keeps its rig, gets no other, and exits with the last.
	expect.Text(t, hosts("drain", "shim-1"), "draining until")
	late := open(t, fleet.Admin, container)
	expect.Text(t, early.Host+" "+late.Host, "shim-1 shim-2")
	late.run(t, "echo kept >/dev/shm/memory")
	expect.Eventually(t, "the host hears of its drain", func() bool { return strings.Contains(fleet.Shim.Stderr.String(), "draining") })
	early.run(t, "true")
	expect.OK(fleet.Admin.Close(t.Context(), early.ID)).In(t)
	assert.NilError(t, exited(t, fleet.Shim))
	expect.Text(t, hosts(), "shim-1  gone", "shim-2  ready")

	// A new gateway makes a new handshake, after the first certificate's end.
	expect.Eventually(t, "the first certificate expires", func() bool { return time.Now().After(firstExpiry.Add(time.Second)) })
	gateway, api, err := fleet.AddGateway(t.Context())
	assert.NilError(t, err)
	t.Cleanup(func() { assert.NilError(t, gateway.Stop()) })
	expect.Text(t, machine{late.Rig, api.WithToken(fleet.AdminToken)}.run(t, "cat /dev/shm/memory"), "kept")

	hosts("drain", "shim-2", "--timeout", "1s")
	assert.NilError(t, exited(t, second))
	if got := late.await(t, rig.Closed).CloseReason; got != rig.ServerShutdown {
		t.Errorf("at the drain's deadline the rig closed with %s", got)
	}

	// A restart needs no token, and meets the first gateway's renewed certificate.
	again := start("shim-1")
	last := open(t, fleet.Admin, container)
	hosts("rm", "shim-1")
	expect.Text(t, last.await(t, rig.Failed).Detail, "removed")
	expect.Text(t, fmt.Sprint(exited(t, again)), "exit status 1", "the operator removed this host")
	_, err = fleet.StartShim(t.Context(), "shim-3", stacktest.ContainerHost()...)
	expect.Text(t, fmt.Sprint(err), "rig hosts token create")
}

func TestDrainingEndsRigUp(t *testing.T) {
	t.Parallel()
	up := startUp(t, t.TempDir())
	expect.Text(t, rigCLI(t, "hosts", "drain", "local").with("RIG_DATA_DIR="+up.DataDir).exits(t, 0).stdout, "draining")
	assert.NilError(t, exited(t, up.Daemon))
}
