package machine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/egressdns/allowlist"
	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/terminal"
	"github.com/rigs/rigs/shim/wire"
)

// used is a terminal with work in its memory, on its disk and under way.
type used struct {
	*machine.Machine
	guard *egressdns.Guard
	admit func(*egressdns.Gate)
	shelf shelf
	// counter is a background process that prints 1, 2, 3 and so on.
	counter string
	// reader is one that waits on an open connection to port.
	reader, port string
}

// checksums covers memory, and the disk behind the guest's cache.
const checksums = `cksum </dev/shm/data; dd if=data iflag=direct bs=1M status=none | cksum`

func startUsed(t *testing.T) *used {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	assert.NilError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	resolver, loopback := dnstest.Start(t), netip.MustParseAddr("127.0.0.1")
	resolver.SetA("echo.test", loopback)
	u := &used{port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	u.guard = egressdns.NewGuard(egressdns.Config{Resolver: resolver.Addr(), AllowCIDRs: []netip.Prefix{netip.PrefixFrom(loopback, 32)}})
	list, err := allowlist.Parse([]string{"echo.test:" + u.port}, nil)
	assert.NilError(t, err)
	u.admit = func(gate *egressdns.Gate) { gate.SetAllowlist(list) }
	u.Machine = machinetest.Start(t, func() (*machine.Template, error) {
		return machinetest.TemplateBehind(u.guard, machinetest.QEMU, terminal.Surface{}, size)
	})
	u.admit(u.Gate)

	sh(t, u.Machine, `set -e; head -c 8M /dev/urandom | tee data >/dev/shm/data; sync; getent hosts echo.test | cut -d' ' -f1 >address`)
	u.counter, err = u.Guest.Start(t.Context(), guest.Command{Argv: guest.Bash(`exec 3<> <(:); for ((n = 1; ; n++)); do echo $n; read -t 0.1 -u 3; done`)})
	assert.NilError(t, err)
	u.reader, err = u.Guest.Start(t.Context(), guest.Command{Argv: guest.Bash(u.echo() + "; cat <&3")})
	assert.NilError(t, err)
	eventually(t, "the connection is open", func() bool { return len(output(t, u.Machine, u.reader).Stdout) > 0 })
	return u
}

// echo talks to the server at the address that the first machine was given.
func (u *used) echo() string {
	return `exec 3<>/dev/tcp/$(<address)/` + u.port + `; echo hello, server >&3; head -1 <&3`
}

func output(t *testing.T, m *machine.Machine, process string) guest.OutputResult {
	t.Helper()
	result, err := m.Guest.Output(t.Context(), guest.OutputRequest{ID: process})
	assert.NilError(t, err)
	return result
}

// expectCounting wants every number so far, and then more.
func (u *used) expectCounting(t *testing.T, m *machine.Machine) {
	t.Helper()
	before := output(t, m, u.counter).NextOffset
	eventually(t, "the counter moves", func() bool { return output(t, m, u.counter).NextOffset > before })
	for i, line := range strings.Fields(string(output(t, m, u.counter).Stdout)) {
		if line != strconv.Itoa(i+1) {
			t.Fatalf("the counter's line %d is %q", i+1, line)
		}
	}
}

func capture(t *testing.T, m *machine.Machine) *machine.Capture {
	t.Helper()
	started := time.Now()
	c, err := m.Capture(t.Context())
	assert.NilError(t, err)
	bytes, err := c.Memory()
	assert.NilError(t, err)
	t.Logf("a capture took %v and holds %d MB", time.Since(started), bytes>>20)
	t.Cleanup(func() { assert.NilError(t, c.Close()) })
	return c
}

func (u *used) start(t *testing.T, how func(context.Context, func(*egressdns.Gate)) (*machine.Machine, error)) *machine.Machine {
	t.Helper()
	started := time.Now()
	m, err := how(t.Context(), u.admit)
	assert.NilError(t, err)
	t.Logf("a copy started in %v", time.Since(started))
	t.Cleanup(func() { assert.NilError(t, m.Destroy()) })
	return m
}

func TestAUsedMachine(t *testing.T) {
	u := startUsed(t)
	u.shelf = u.newShelf(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"forks", u.testForks}, {"shell", u.testShell}, {"paused", u.testPaused},
		{"generations", u.testGenerations}, {"saved", u.testSaved},
	} {
		t.Run(step.name, step.run)
	}
}

func (u *used) testForks(t *testing.T) {
	sums := sh(t, u.Machine, checksums)
	c := capture(t, u.Machine)
	if bytes, _ := c.Memory(); bytes < 16<<20 || bytes > 80<<20 {
		t.Errorf("the capture of a machine that wrote 16 MB holds %d MB", bytes>>20)
	}
	sh(t, u.Machine, "touch later")
	a, b := u.start(t, c.Fork), u.start(t, c.Fork)
	assert.NilError(t, c.Close())
	// With its share of the capture.
	if bytes, err := a.Memory(); err != nil || bytes < 8<<20 {
		t.Errorf("a child counts %d MB: %v", bytes>>20, err)
	}

	for _, line := range []string{"head -c 16 /dev/urandom | xxd -p", "hostname", "cat /etc/machine-id"} {
		if x, y, z := sh(t, a, line), sh(t, b, line), sh(t, u.Machine, line); x == y || x == z || y == z {
			t.Errorf("%s gives %q and %q, and %q in the parent", line, x, y, z)
		}
	}
	if bytes.Equal(a.Guest.Secret(), u.Guest.Secret()) {
		t.Error("a child has its parent's secret")
	}
	expectRightClock(t, a)
	sh(t, a, "test ! -e later && for file in data /dev/shm/data; do dd if=/dev/zero of=$file bs=1M count=4 conv=notrunc,fsync; done")
	for _, m := range []*machine.Machine{b, u.Machine} {
		u.expectCounting(t, m)
		if got := sh(t, m, checksums); got != sums {
			t.Errorf("the checksums were %q, and are %q", sums, got)
		}
	}

	eventually(t, "the child's connection ends", func() bool { return output(t, b, u.reader).Exit != nil })
	if output(t, u.Machine, u.reader).Exit != nil {
		t.Error("the parent's connection ended")
	}
	if got := sh(t, b, u.echo()); got != "hello, server" {
		t.Errorf("the parent's address for a name answers %q", got)
	}
}

// enter types a line into a machine's shell, waits for want, and leaves the shell open.
func enter(t *testing.T, m *machine.Machine, line, want string) {
	t.Helper()
	near, far := net.Pipe()
	mux, options := wire.Mux{}, wire.Options{MaxMessage: 1 << 10}
	guest.ShellMethod.Handle(mux, func(ctx context.Context, request guest.ShellRequest, stream *wire.Stream) (int, error) {
		return m.Guest.Shell(ctx, request, stream)
	})
	go func() { _ = mux.Serve(t.Context(), far, options) }()
	session, err := wire.NewSession(near, options)
	assert.NilError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	call, err := guest.ShellMethod.Open(ctx, session, guest.ShellRequest{})
	assert.NilError(t, err)
	assert.NilError(t, call.Send(wire.Data, []byte(line+"\r")))
	seen := make(chan error, 2)
	go func() {
		var screen []byte
		_, err := call.Wait(func(_ wire.Channel, data []byte) error {
			if screen = append(screen, data...); bytes.Contains(screen, []byte(want)) && len(seen) == 0 {
				seen <- nil
			}
			return nil
		})
		seen <- fmt.Errorf("the shell ended (%w) with %q", err, screen)
	}()
	assert.NilError(t, <-seen)
}

func (u *used) testShell(t *testing.T) {
	enter(t, u.Machine, "mine=$((6*7)); echo set $mine", "set 42")
	child := u.start(t, capture(t, u.Machine).Fork)
	enter(t, child, "echo still $mine", "still 42")
}

func (u *used) testPaused(t *testing.T) {
	assert.NilError(t, u.Pause(t.Context()))
	c := capture(t, u.Machine)
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := u.Guest.SetClock(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a paused machine answers after its capture: %v", err)
	}
	u.expectCounting(t, u.start(t, c.Fork))
	assert.NilError(t, u.Wake(t.Context()))
}

// testGenerations goes past the most layers that a disk may have.
func (u *used) testGenerations(t *testing.T) {
	const generations = 10
	m, want := u.Machine, sh(t, u.Machine, checksums)
	for i := range generations {
		sh(t, m, fmt.Sprintf("echo %d | dd of=generation-%[1]d conv=fsync", i))
		c := capture(t, m)
		child := u.start(t, c.Fork)
		if assert.NilError(t, c.Close()); m != u.Machine {
			assert.NilError(t, m.Destroy())
		}
		m = child
	}
	// A stream with too many layers would be refused.
	m = u.start(t, u.shelf.roundTrip(t, capture(t, m)).Continue)
	u.expectCounting(t, m)
	want += "\n0\n1\n2\n3\n4\n5\n6\n7\n8\n9"
	if got := sh(t, m, checksums+"; echo 3 | sudo tee /proc/sys/vm/drop_caches >/dev/null; cat generation-?"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAContainerCannotBeCaptured(t *testing.T) {
	m := machinetest.Start(t, func() (*machine.Template, error) {
		return machinetest.Template(machinetest.Runc, terminal.Surface{}, size)
	})
	if _, err := m.Capture(t.Context()); !rig.HasCode(err, rig.Unsupported) {
		t.Errorf("got %v", err)
	}
}
