// Package conformance is the test suite that every backend must pass. It runs
// real terminal machines, one test at a time, and counts the test process's
// children and descriptors, so nothing else may run beside it.
package conformance

import (
	"context"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/terminal"
)

// patience allows for emulation on a busy host.
const patience = 3 * time.Minute

// size is small so that filling a machine is quick.
var size = rig.Size{MemoryMB: 256, VCPUs: 1, DiskMB: 256}

var loopback = netip.MustParseAddr("127.0.0.1")

// Subject is a backend under test.
type Subject struct {
	// New makes the backend, with the folder for its disk writes and its agent.
	New       func(runDir, guestBinary string) backend.Backend
	Isolation rig.Isolation
}

type suite struct {
	// test is the name of the test function that called Run.
	test     string
	backend  backend.Backend
	runDir   string
	dns      *dnstest.Server
	template *machine.Template
}

// Run tests a backend. Call it from a top-level test.
func Run(t *testing.T, subject Subject) {
	agent, err := machinetest.GuestBinary()
	check(t, err)
	s := &suite{test: t.Name(), runDir: os.Getenv(ownerVariable), dns: dnstest.Start(t)}
	isOwner := s.runDir != ""
	if !isOwner {
		s.runDir = t.TempDir()
	}
	s.backend = subject.New(s.runDir, agent)
	s.load(t)
	if isOwner {
		s.own(t)
		return
	}

	if got := s.backend.Isolation(); got != subject.Isolation {
		t.Errorf("the isolation is %q, want %q", got, subject.Isolation)
	}
	t.Run("a cold boot runs commands", s.testBoot)
	t.Run("the size holds", s.testSize)
	t.Run("pause stops a counter and resume continues it", s.testPause)
	t.Run("memory rises with use", s.testMemory)
	t.Run("machines share no writes", s.testSeparation)
	t.Run("the gate is the only way out", s.testNetwork)
	t.Run("a timeout leaves no survivor", s.testTimeout)
	t.Run("exhaustion fails only the command", s.testExhaustion)
	t.Run("a death is reported", s.testDeath)
	t.Run("destroy leaves nothing", s.testDestroy)
	t.Run("machines die with their owner", s.testOwnerDeath)
}

// load does what a shim does when it starts.
func (s *suite) load(t *testing.T) {
	progress := func(step string) { t.Log(step) }
	check(t, s.backend.Check(t.Context(), progress))
	guard := egressdns.NewGuard(egressdns.Config{Resolver: s.dns.Addr(), AllowCIDRs: []netip.Prefix{netip.PrefixFrom(loopback, 32)}})
	spec := machine.Spec{Surface: terminal.Surface{}, Backend: s.backend, Size: size, Packs: machinetest.Packs, Guard: guard}
	var err error
	s.template, err = machine.NewTemplate(t.Context(), spec, progress)
	check(t, err)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline, tick := time.After(patience), time.Tick(20*time.Millisecond); !condition(); {
		select {
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		case <-tick:
		}
	}
}

// box is a machine that lasts as long as its test.
type box struct {
	*machine.Machine
	t *testing.T
}

func (s *suite) start(t *testing.T) box { return open(t, s.template.Start) }

func open(t *testing.T, start func(context.Context) (*machine.Machine, error)) box {
	t.Helper()
	m, err := start(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, m.Destroy()) })
	return box{Machine: m, t: t}
}

func (b box) run(line string, timeout time.Duration) guest.ExecResult {
	b.t.Helper()
	result, err := b.Guest.Exec(b.t.Context(), guest.Command{Argv: guest.Bash(line), Timeout: timeout}, nil)
	check(b.t, err)
	return result
}

// sh runs a command that must succeed, and gives its output.
func (b box) sh(line string) string {
	b.t.Helper()
	result := b.run(line, patience)
	if result.Code != 0 {
		b.t.Fatalf("%s: exit code %d: %s%s", line, result.Code, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(string(result.Stdout))
}

func (b box) expect(line, want string) {
	b.t.Helper()
	if got := b.sh(line); got != want {
		b.t.Errorf("%s: got %q, want %q", line, got, want)
	}
}

func (b box) number(line string) float64 {
	b.t.Helper()
	number, err := strconv.ParseFloat(b.sh(line), 64)
	check(b.t, err)
	return number
}

func (b box) background(line string) string {
	b.t.Helper()
	id, err := b.Guest.Start(b.t.Context(), guest.Command{Argv: guest.Bash(line)})
	check(b.t, err)
	return id
}

func (b box) output(id string, wait time.Duration) guest.OutputResult {
	b.t.Helper()
	result, err := b.Guest.Output(b.t.Context(), guest.OutputRequest{ID: id, Wait: wait})
	check(b.t, err)
	return result
}
