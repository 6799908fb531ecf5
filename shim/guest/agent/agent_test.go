package agent_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/terminal"
	"github.com/rigs/rigs/shim/wire"
)

var template = sync.OnceValues(func() (*machine.Template, error) {
	return machinetest.Template(machinetest.QEMU, terminal.Surface{}, rig.Size{MemoryMB: 256, VCPUs: 1, DiskMB: 256})
})

// sh runs a command that must succeed quietly, and gives its output.
func sh(t *testing.T, g *guest.Client, line string) string {
	t.Helper()
	result, err := g.Exec(t.Context(), guest.Command{Argv: guest.Bash(line), Timeout: time.Minute}, nil)
	if err != nil || result.Code != 0 || len(result.Stderr) > 0 {
		t.Fatalf("%s: exit code %d, %v: %s", line, result.Code, err, result.Stderr)
	}
	return strings.TrimSpace(string(result.Stdout))
}

func dialer(m *machine.Machine) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) { return m.Gate.DialGuest(ctx, guest.Port) }
}

func TestClonesHaveTheirOwnIdentity(t *testing.T) {
	a, b := machinetest.Start(t, template).Guest, machinetest.Start(t, template).Guest
	for line, shape := range map[string]string{
		"head -c 16 /dev/urandom | xxd -p": `^[0-9a-f]{32}$`,
		"cat /etc/machine-id":              `^[0-9a-f]{32}$`,
		"sudo hostname":                    `^rig-[0-9a-f]{6}$`,
		"cat /etc/hostname":                `^rig-[0-9a-f]{6}$`,
		"getent hosts $(hostname)":         `^127\.0\.1\.1 +rig-`,
	} {
		if first, second := sh(t, a, line), sh(t, b, line); first == second || !regexp.MustCompile(shape).MatchString(first) {
			t.Errorf("%s: got %q and %q", line, first, second)
		}
	}
}

func TestClock(t *testing.T) {
	g := machinetest.Start(t, template).Guest
	check := func() {
		t.Helper()
		// The guest's clock is behind by the time that the call took to arrive.
		earliest := time.Now().Unix() - 5
		seconds, err := strconv.ParseInt(sh(t, g, "date +%s"), 10, 64)
		if err != nil || seconds < earliest || seconds > time.Now().Unix()+1 {
			t.Errorf("the guest's time is %v, %v", time.Unix(seconds, 0), err)
		}
	}
	check()
	sh(t, g, "sudo date -s 2020-01-01")
	if err := g.SetClock(t.Context()); err != nil {
		t.Fatal(err)
	}
	check()
}

func TestBootedSystem(t *testing.T) {
	g := machinetest.Start(t, template).Guest
	for line, want := range map[string]string{
		"cat /sys/class/net/eth0/mtu":                          "65000",
		"ip -6 -br address | awk '{print $1, $3}'":             "lo ::1/128",
		"ip neighbour | awk '{print $NF}'":                     "PERMANENT",
		"stat -c %a /tmp /dev/shm | uniq":                      "1777",
		"findmnt -no SOURCE -T /tmp":                           "/dev/vda",
		"echo $(($(df -m --output=avail / | tail -1) >= 200))": "1",
		"ulimit -n": "65536",
	} {
		if got := sh(t, g, line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOnlyTheSecretOpensAClaimedAgent(t *testing.T) {
	m := machinetest.Start(t, template)
	if _, err := guest.Claim(t.Context(), dialer(m)); err == nil || !strings.Contains(err.Error(), "not been claimed with this secret") {
		t.Errorf("a second claim got %v", err)
	}
	conn, err := dialer(m)(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	session, err := wire.NewSession(conn, wire.Options{MaxMessage: 1 << 10})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if _, err := guest.HelloMethod.Call(t.Context(), session, guest.Hello{Version: guest.Version + 1}); !rig.HasCode(err, rig.Unsupported) {
		t.Errorf("another version got %v", err)
	}
	if _, err := guest.HelloMethod.Call(t.Context(), session, guest.Hello{Version: guest.Version}); !rig.HasCode(err, rig.Unauthenticated) {
		t.Errorf("no secret got %v", err)
	}
	if _, err := guest.StartMethod.Call(t.Context(), session, guest.Command{Argv: guest.Bash("true")}); !rig.HasCode(err, rig.Unauthenticated) {
		t.Errorf("a call without a hello got %v", err)
	}
	// A connection that was served would be sent a ping at once.
	if got := sh(t, m.Guest, "{ head -c 1 </dev/tcp/127.0.0.1/7911; } 2>/dev/null | wc -c"); got != "0" {
		t.Errorf("a connection from inside read %s bytes", got)
	}
}

func TestReleaseThenRedial(t *testing.T) {
	m := machinetest.Start(t, template)
	if err := m.Guest.Release(t.Context()); err != nil {
		t.Fatal(err)
	}
	var conn net.Conn
	g, err := guest.Claim(t.Context(), func(ctx context.Context) (_ net.Conn, err error) {
		conn, err = dialer(m)(ctx)
		return conn, err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	if got := sh(t, g, "ss -Htn state connected | wc -l"); got != "1" {
		t.Errorf("%s connections are left", got)
	}
	id, err := g.Start(t.Context(), guest.Command{Argv: guest.Bash("sleep 600")})
	if err != nil {
		t.Fatal(err)
	}
	_, err = g.Exec(t.Context(), guest.Command{Argv: guest.Bash("echo; sleep 601")}, func(wire.Channel, []byte) error { return conn.Close() })
	if !rig.HasCode(err, rig.OutcomeUnknown) {
		t.Errorf("a broken call got %v", err)
	}
	sh(t, g, "while pgrep -xf 'sleep 601'; do sleep 0.05; done")
	if read, err := g.Output(t.Context(), guest.OutputRequest{ID: id}); err != nil || read.Exit != nil {
		t.Errorf("the background process: %+v, %v", read.Exit, err)
	}
}

func TestDial(t *testing.T) {
	g := machinetest.Start(t, template).Guest
	if _, err := g.Dial(t.Context(), 8004); !rig.HasCode(err, rig.ActionFailed) || !strings.Contains(err.Error(), "port 8004") {
		t.Errorf("a closed port got %v", err)
	}
	sh(t, g, `socat TCP4-LISTEN:8004,bind=127.0.0.1 EXEC:cat & socat 'TCP6-LISTEN:8006,bind=[::1]' EXEC:cat &
		until [ $(ss -Hltn | grep -c :800) = 2 ]; do sleep 0.05; done`)
	sent := bytes.Repeat([]byte("0123456789"), 200_000)
	for _, port := range []uint16{8004, 8006} {
		conn, err := g.Dial(t.Context(), port)
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		go func() { _, _ = conn.Write(sent) }()
		echoed := make([]byte, len(sent))
		if _, err := io.ReadFull(conn, echoed); err != nil || !bytes.Equal(echoed, sent) {
			t.Errorf("port %d did not echo: %v", port, err)
		}
		_ = conn.Close()
	}
	sh(t, g, "while pgrep -x socat; do sleep 0.05; done")
}
