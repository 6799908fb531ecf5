package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	egressRounds = 7
	loadHost     = "load.test"
	loadInRig    = "/tmp/egressload"
)

// traffic is one row of the suite. The sizes are for each connection.
type traffic struct {
	name                           string
	workers, connections, up, down int
	// hangUp has the client close first, as HTTP clients do.
	hangUp bool
}

var egressTraffic = []traffic{
	{"Download, 1 connection", 1, 1, 0, 256 << 20, false},
	{"Upload, 1 connection", 1, 1, 256 << 20, 1, false},
	{"Download, 64 at once", 64, 64, 0, 4 << 20, false},
	{"Upload, 64 at once", 64, 64, 4 << 20, 1, false},
	{"Short connections, 1 at a time", 1, 1024, 0, 1 << 10, false},
	{"Short connections, 16 at once", 16, 1024, 0, 1 << 10, false},
	// All its rounds together just fit the burst that the gate allows.
	{"Short connections that the client closes, 16 at once, in a burst", 16, 1024, 0, 1 << 10, true},
}

func (t traffic) args(address string) []string {
	return strings.Fields(fmt.Sprintln(address, t.workers, t.connections, t.up, t.down, t.hangUp))
}

func (t traffic) rate(took time.Duration) string {
	if t.connections > t.workers {
		return fmt.Sprintf("%.0f a second", float64(t.connections)/took.Seconds())
	}
	return fmt.Sprintf("%.0f MB/s", float64(t.connections*(t.up+t.down))/1e6/took.Seconds())
}

// benchEgress runs one client against one server on loopback: in a runc rig
// through its gate, and in a bare network namespace through slirp4netns.
func benchEgress(ctx context.Context, b *bench) error {
	program, err := b.buildLoad(ctx)
	if err != nil {
		return err
	}
	port, stopServer, err := startUntilInputEnds(exec.CommandContext(ctx, program, "serve", "127.0.0.1:0"))
	if err != nil {
		return err
	}
	defer stopServer()
	peer, err := b.startSlirp(ctx)
	if err != nil {
		return err
	}
	defer peer.stop()

	return b.withNames(ctx, []string{loadHost}, nil, func(up *stack.Up) error {
		id, err := openLoadRig(ctx, up.Admin, program, loadHost+":"+port)
		if err != nil {
			return err
		}
		for _, t := range egressTraffic {
			times, err := medians(egressRounds, func(int) (time.Duration, error) {
				return reportedTime(runInRig(ctx, up.Admin, id, append([]string{loadInRig}, t.args(loadHost+":"+port)...)...))
			}, func(int) (time.Duration, error) {
				return reportedTime(peer.command(ctx, program, t.args(slirpHost+":"+port)...).CombinedOutput())
			})
			if err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			b.row(t.name, t.rate(times[0]), "slirp4netns: "+t.rate(times[1]), float64(times[1])/float64(times[0]), "as fast", target{atLeast: 1})
		}
		return nil
	})
}

func (b *bench) buildLoad(ctx context.Context) (string, error) {
	program := filepath.Join(b.scratch, "egressload")
	build := exec.CommandContext(ctx, "go", "build", "-o", program, "./scripts/bench/egressload")
	build.Dir, build.Env = b.root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build egressload: %w\n%s", err, output)
	}
	return program, nil
}

// withNames runs work on a `rig up` for which some names lead to loopback.
func (b *bench) withNames(ctx context.Context, names, flags []string, work func(*stack.Up) error) error {
	owner := &fixtureOwner{ctx: ctx}
	resolver := dnstest.Start(owner)
	defer owner.cleanUp()
	for _, name := range names {
		resolver.SetA(name, loopback)
	}
	return b.withUp(ctx, append(flags, "--allow-backend=runc", "--pool-size=0", "--egress-resolver", resolver.Addr(), "--egress-allow-cidr=127.0.0.1/32"), work)
}

func openLoadRig(ctx context.Context, api *client.Client, program string, allow ...string) (string, error) {
	binary, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	opened, err := api.Open(ctx, schema.OpenRequest{Surface: "terminal", Backend: "runc", Egress: &schema.Egress{Allow: allow}}, openWaitS)
	if err == nil {
		_, err = api.Act(ctx, opened.ID, client.Action{Verb: "write_file", Args: rig.WriteFileArgs{Path: loadInRig, Base64: &binary}}, nil)
	}
	if err == nil {
		_, err = runInRig(ctx, api, opened.ID, "chmod", "+x", loadInRig)
	}
	return opened.ID, err
}

func runInRig(ctx context.Context, api *client.Client, id string, argv ...string) ([]byte, error) {
	var output stack.Output
	result, err := api.ExecStream(ctx, id, rig.ExecArgs{Argv: argv}, &output, &output)
	if err == nil && result.Data.(*rig.ExecData).ExitCode != 0 {
		err = errors.New("the command failed in the rig")
	}
	return []byte(output.String()), err
}

// reportedTime reads what the client printed, which leaves its own start out.
func reportedTime(output []byte, err error) (time.Duration, error) {
	if err != nil {
		return 0, fmt.Errorf("%w: %s", err, output)
	}
	nanoseconds, err := strconv.ParseInt(strings.TrimSpace(string(output)), 10, 64)
	return time.Duration(nanoseconds), err
}
