package faults

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
)

const (
	// firstPort is below those that the kernel hands out, so that a process that is
	// killed finds its own free again.
	firstPort = 17900
	logTail   = 6000
)

const balancerConfig = `
global
  maxconn 256
defaults
  timeout connect 5s
  timeout client 10m
  timeout server 10m
  timeout check 10s
  balance roundrobin
  option redispatch
  default-server inter 500ms fall 2 rise 1
listen api
  mode http
  option httpchk
  http-check send meth GET uri /readyz ver HTTP/1.1 hdr Host localhost
  bind %s
%s
listen link
  mode tcp
  bind %s
%s
`

// process is a daemon that can be killed and started again.
type process struct {
	*stack.Daemon
	name    string
	command func() *exec.Cmd
	// serving is what it prints once it listens.
	serving string
	// earlier is what its killed runs logged.
	earlier string
	dead    bool
}

func (p *process) start(t *testing.T) {
	t.Helper()
	daemon, err := stack.Start(p.command())
	if err != nil {
		t.Fatalf("start %s (`make setup` installs what is missing): %v", p.name, err)
	}
	p.Daemon, p.dead = daemon, false
	assert.NilError(t, daemon.Await(t.Context(), p.serving))
}

func (p *process) kill() {
	p.Kill()
	p.earlier, p.dead = p.earlier+p.Stderr.String()+"(killed)\n", true
}

type redisServer struct {
	*process
	address string
	client  *redis.Client
}

type host struct {
	*process
	// in carries gateways' calls to the shim, and out its reports.
	in, out *relay
	metrics string
}

// fleet is three gateways behind HAProxy, two shims and Redis.
type fleet struct {
	binaries stack.Binaries
	dir, ip  string
	lastPort int

	redis *redisServer
	// endpoint stands for the name that follows Redis's primary.
	endpoint *relay
	gateways []*process
	hosts    map[string]*host
	url      string
	operator *client.Client
}

func newFleet(t *testing.T) *fleet {
	var own [2]byte
	_, _ = rand.Read(own[:])
	// Every address in 127/8 is loopback, so each fleet can have its own.
	f := &fleet{binaries: stacktest.Build(t), dir: t.TempDir(), ip: net.IPv4(127, 77, own[0], own[1]).String(), lastPort: firstPort, hosts: map[string]*host{}}
	f.redis = f.addRedis(t, "primary")
	f.endpoint = newRelay(t, f.redis.address)

	api, link := f.address(), f.address()
	f.url = "http://" + api
	secret, operatorToken := rand.Text()+rand.Text(), rand.Text()
	var apis, links string
	for i := range 3 {
		name, api, link := fmt.Sprint("gateway-", i), f.address(), f.address()
		apis, links = apis+fmt.Sprintln("  server", name, api, "check"), links+fmt.Sprintln("  server", name, link, "check")
		f.gateways = append(f.gateways, f.runRig(t, name, "gateway", "--redis", "redis://"+f.endpoint.address, "--secret", secret,
			"--operator-token", operatorToken, "--listen", api, "--link-listen", link, "--public-url", f.url, "--shutdown-grace", "1s"))
	}
	config := filepath.Join(f.dir, "haproxy.cfg")
	assert.NilError(t, os.WriteFile(config, fmt.Appendf(nil, balancerConfig, api, apis, link, links), 0o600))
	runOther(t, "haproxy", "", "haproxy", "-db", "-f", config)

	f.operator = expect.OK(client.New(f.url, operatorToken, nil)).In(t)
	token := expect.OK(insist(t.Context(), func(ctx context.Context) (schema.NewJoinToken, error) {
		return f.operator.CreateJoinToken(ctx, schema.JoinTokenRequest{Reusable: true})
	})).In(t)
	for _, name := range []string{"host-a", "host-b"} {
		listen := f.address()
		h := &host{in: newRelay(t, listen), out: newRelay(t, link), metrics: f.address()}
		h.process = f.runRig(t, name, "shim", "--name", name, "--data-dir", filepath.Join(f.dir, name), "--join-token", token.Secret,
			"--gateway", h.out.address, "--link-listen", listen, "--advertise", h.in.address, "--metrics-listen", h.metrics,
			"--allow-backend", "qemu-tcg", "--pool-size", "0")
		f.hosts[name] = h
	}
	return f
}

func (f *fleet) address() string {
	f.lastPort++
	return net.JoinHostPort(f.ip, strconv.Itoa(f.lastPort))
}

func (f *fleet) addRedis(t *testing.T, name string) *redisServer {
	dir, address := filepath.Join(f.dir, name), f.address()
	assert.NilError(t, os.Mkdir(dir, 0o700))
	server := &redisServer{address: address, client: redis.NewClient(&redis.Options{Addr: address, ReadTimeout: expect.Patience})}
	t.Cleanup(func() { _ = server.client.Close() })
	server.process = runOther(t, name, "Ready to accept connections", "redis-server",
		"--bind", f.ip, "--port", strconv.Itoa(f.lastPort), "--dir", dir, "--save", "", "--appendonly", "yes", "--repl-diskless-sync-delay", "0")
	return server
}

// runRig fails the test unless the daemon ends cleanly, as it does not after a data race.
func (f *fleet) runRig(t *testing.T, name string, args ...string) *process {
	p := &process{name: name, serving: "\n", command: func() *exec.Cmd { return f.binaries.Command(context.WithoutCancel(t.Context()), args...) }}
	t.Cleanup(func() {
		if p.Daemon == nil {
			return
		}
		if err := p.Stop(); err != nil && !p.dead || strings.Contains(p.earlier, "DATA RACE") {
			t.Errorf("%s did not end well: %v\n%s", name, err, p.earlier)
		} else if logged := p.earlier + p.Stderr.String(); t.Failed() {
			t.Logf("%s wrote:\n%s", name, logged[max(0, len(logged)-logTail):])
		}
	})
	p.start(t)
	return p
}

// runOther runs a program that is not ours.
func runOther(t *testing.T, name, serving, program string, args ...string) *process {
	p := &process{name: name, serving: serving, command: func() *exec.Cmd { return exec.Command(program, args...) }}
	t.Cleanup(func() {
		if p.Daemon != nil {
			p.kill()
		}
	})
	p.start(t)
	return p
}

// machines lists the hypervisors that a shim runs.
func (h *host) machines(t *testing.T) []stack.Process {
	t.Helper()
	return slices.DeleteFunc(expect.OK(h.Descendants()).In(t), func(p stack.Process) bool { return !strings.HasPrefix(p.Name, "qemu") })
}

// workspace gives the admin of a new one, and its token.
func (f *fleet) workspace(t *testing.T, settings schema.SettingsChange) (*client.Client, string) {
	t.Helper()
	made := expect.OK(insist(t.Context(), func(ctx context.Context) (schema.NewWorkspace, error) {
		return f.operator.CreateWorkspace(ctx, "faults")
	})).In(t)
	admin := f.operator.WithToken(made.AdminToken)
	expect.OK(insist(t.Context(), func(ctx context.Context) (schema.Settings, error) { return admin.ChangeSettings(ctx, settings) })).In(t)
	return admin, made.AdminToken
}
