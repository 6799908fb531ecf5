package e2e

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

//go:embed testdata/ports/app.py
var devServer string

var portsTaken atomic.Uint32

// unusedPort gives a port that this machine has free, below those that the
// system hands out by itself.
func unusedPort(t *testing.T) uint16 {
	for {
		port := uint16(20000 + os.Getpid()%100*100 + int(portsTaken.Add(1)))
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			assert.NilError(t, listener.Close())
			return port
		}
	}
}

// startServer runs a command in the background until it listens on port.
func (m machine) startServer(t *testing.T, port uint16, command string) schema.Port {
	t.Helper()
	expect.OK(m.act(t, "exec", map[string]any{"command": command, "background": true})).In(t)
	expect.Eventually(t, "the server listens", func() bool { return m.port(t, port).Listening })
	return m.port(t, port)
}

func (m machine) startDevServer(t *testing.T, address string) schema.Port {
	t.Helper()
	port := unusedPort(t)
	expect.OK(m.act(t, "write_file", map[string]any{"path": "app.py", "text": devServer})).In(t)
	return m.startServer(t, port, fmt.Sprintf("python3 app.py %s %d", address, port))
}

func (m machine) port(t *testing.T, number uint16) schema.Port {
	t.Helper()
	ports := expect.OK(m.api.Ports(t.Context(), m.ID)).In(t).Ports
	if i := slices.IndexFunc(ports, func(p schema.Port) bool { return p.GuestPort == number }); i >= 0 {
		return ports[i]
	}
	return schema.Port{}
}

func dialForward(t *testing.T, port uint16) *net.TCPConn {
	t.Helper()
	conn := expect.OK(net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", port))).In(t)
	t.Cleanup(func() { _ = conn.Close() })
	assert.NilError(t, conn.SetDeadline(time.Now().Add(expect.Patience)))
	return conn.(*net.TCPConn)
}

// loopbackClient sends every request to one port of ours, whatever its host.
func loopbackClient(t *testing.T, port any) *http.Client {
	transport := &http.Transport{MaxConnsPerHost: 6, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	}}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// loadDevPage does what the dev server's page does, and gives its socket.
func loadDevPage(t *testing.T, browser *http.Client, origin string) *websocket.Conn {
	t.Helper()
	var loads errgroup.Group
	for n := range 300 {
		loads.Go(func() error {
			response, err := browser.Get(fmt.Sprintf("%s/m/%d", origin, n))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if body, err := io.ReadAll(response.Body); string(body) != fmt.Sprint("export default ", n) {
				return fmt.Errorf("module %d is %q, %w", n, body, err)
			}
			return nil
		})
	}
	assert.NilError(t, loads.Wait())
	socket, _, err := websocket.Dial(t.Context(), origin+"/socket", &websocket.DialOptions{HTTPClient: browser, HTTPHeader: http.Header{"Origin": {origin}}}) //nolint:bodyclose // Dial owns the body.
	assert.NilError(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	assert.NilError(t, socket.Write(t.Context(), websocket.MessageText, []byte("reload")))
	_, message, err := socket.Read(t.Context())
	assert.NilError(t, err)
	expect.Same(t, string(message), "reload")
	return socket
}

// wantHalfCloses checks that either end can go on sending after the other has finished.
func wantHalfCloses(t *testing.T, m machine, forward func(schema.Port) uint16) {
	t.Helper()
	port, data := unusedPort(t), make([]byte, 5<<20)
	conn := dialForward(t, forward(m.startServer(t, port, fmt.Sprintf("socat -t 90 TCP-LISTEN:%d EXEC:'wc -c'", port))))
	expect.OK(conn.Write(data)).In(t)
	assert.NilError(t, conn.CloseWrite())
	expect.Same(t, string(expect.OK(io.ReadAll(conn)).In(t)), fmt.Sprintln(len(data)))

	port = unusedPort(t)
	conn = dialForward(t, forward(m.startServer(t, port, fmt.Sprintf("echo hello | socat -t 90 TCP-LISTEN:%d - | wc -c >count", port))))
	expect.Same(t, string(expect.OK(io.ReadAll(conn)).In(t)), "hello\n")
	expect.OK(conn.Write(data)).In(t)
	assert.NilError(t, conn.Close())
	expect.Same(t, m.run(t, "until [ -s count ]; do sleep 0.05; done; cat count"), fmt.Sprint(len(data)))
}

func TestPortsUnderRigUp(t *testing.T) {
	t.Parallel()
	up := startUp(t, t.TempDir(), "--allow-backend", "runc")
	agent := openContainer(t, up.Agent)
	person := machine{agent.Rig, up.Admin}
	for _, address := range []string{"127.0.0.1", "::1"} {
		t.Run("a dev server on "+address, func(t *testing.T) {
			found := agent.startDevServer(t, address)
			expect.Same(t, found, schema.Port{GuestPort: found.GuestPort, Listening: true, Process: "python3", HostPort: &found.GuestPort})
			loadDevPage(t, loopbackClient(t, *found.HostPort), fmt.Sprint("http://localhost:", *found.HostPort))
		})
	}
	t.Run("half closes", func(t *testing.T) { wantHalfCloses(t, agent, func(p schema.Port) uint16 { return *p.HostPort }) })
	t.Run("settings", func(t *testing.T) { testPortSettings(t, agent) })
	t.Run("previews", func(t *testing.T) { testPreviews(t, person, agent) })
	t.Run("parking", func(t *testing.T) { testPortsAndParking(t, up.Admin) })
}

func TestPortsOfAVirtualMachine(t *testing.T) {
	t.Parallel()
	m := open(t, shared.Agent, schema.OpenRequest{})
	port := unusedPort(t)
	found := m.startServer(t, port, fmt.Sprintf("echo hello | socat - 'TCP6-LISTEN:%d,bind=[::1]'", port))
	expect.Same(t, found.Process, "socat")
	expect.Same(t, string(expect.OK(io.ReadAll(dialForward(t, *found.HostPort))).In(t)), "hello\n")
}

func testPortSettings(t *testing.T, agent machine) {
	set := func(port uint16, change schema.PortChange) (schema.Port, error) {
		return agent.api.SetPort(t.Context(), agent.ID, port, change)
	}
	first, second := unusedPort(t), unusedPort(t)
	kept := expect.OK(set(first, schema.PortChange{Domain: new(" App.Test. ")})).In(t)
	expect.Same(t, kept, schema.Port{GuestPort: first, HostPort: &first, Domain: new("app.test"), Kept: true})
	expect.Same(t, agent.lastRow(t), fmt.Sprintf("set_port ok map[domain:app.test port:%d]", first))
	expect.Same(t, expect.OK(set(first, schema.PortChange{})).In(t), kept)

	expect.OK(set(second, schema.PortChange{Domain: new("app.test")})).In(t)
	expect.Same(t, []*string{agent.port(t, first).Domain, agent.port(t, second).Domain}, []*string{nil, new("app.test")})
	expect.Same(t, expect.OK(set(second, schema.PortChange{Domain: new("")})).In(t).Domain, nil)
	expect.OK(set(second, schema.PortChange{Domain: new(strings.Repeat("a", 63) + ".localhost")})).In(t)
	for _, domain := range []string{"test", ".", ".test", "a.b.test", "app.example", "-a.test", "a_b.test", "*.test", "é.test", "app.test:80", strings.Repeat("a", 64) + ".test"} {
		_, err := set(first, schema.PortChange{Domain: &domain})
		expect.Code(t, err, rig.Invalid)
	}
	for _, port := range []uint16{0, 7911} {
		_, err := set(port, schema.PortChange{})
		expect.Code(t, err, rig.Invalid)
	}
	_, err := set(first, schema.PortChange{LAN: new(true)})
	expect.Code(t, err, rig.Forbidden)

	assert.NilError(t, agent.api.ReleasePort(t.Context(), agent.ID, second))
	expect.Same(t, agent.port(t, second), schema.Port{})
	expect.Same(t, expect.OK(set(second, schema.PortChange{})).In(t).Domain, nil)
}

func testPortsAndParking(t *testing.T, admin *client.Client) {
	// The window is longer than the time between scans, so that one falls in it.
	const idleS = 5
	expect.OK(admin.ChangeSettings(t.Context(), schema.SettingsChange{IdleS: map[rig.Kind]int{rig.Terminal: idleS}})).In(t)
	m := openContainer(t, admin)
	port := unusedPort(t)
	// A background process would keep the rig awake.
	m.run(t, fmt.Sprintf("socat TCP-LISTEN:%[1]d,fork EXEC:cat & until ss -Hltn | grep -q :%[1]d; do sleep 0.05; done", port))
	found := m.port(t, port)
	parked := func() bool { return expect.OK(admin.Rig(t.Context(), m.ID)).In(t).Phase == rig.Parked }
	expect.Eventually(t, "the rig parks though its ports are listed", func() bool { return m.port(t, port).Listening && parked() })
	expect.Same(t, m.port(t, port), found)
	expect.Same(t, parked(), true)

	conn := dialForward(t, *found.HostPort)
	expect.OK(conn.Write([]byte("x"))).In(t)
	expect.OK(conn.Read(make([]byte, 1))).In(t)
	m.await(t, rig.Ready)
	for until := time.Now().Add((idleS + 1) * time.Second); time.Now().Before(until); time.Sleep(250 * time.Millisecond) {
		expect.Same(t, parked(), false)
	}
	assert.NilError(t, conn.Close())
	m.await(t, rig.Parked)

	expect.OK(admin.Close(t.Context(), m.ID)).In(t)
	expect.Eventually(t, "the host's port is free", func() bool {
		listener, err := net.Listen("tcp", conn.RemoteAddr().String())
		return err == nil && listener.Close() == nil
	})
}

// startForward runs `rig forward` until the test ends, and gives its local port.
func startForward(t *testing.T, url, token, id string, port uint16) (*stack.Daemon, uint16) {
	t.Helper()
	daemon := expect.OK(stack.Start(binaries.Command(t.Context(), "forward", "--json", "--url", url, "--token", token, id, fmt.Sprint("0:", port)))).In(t)
	assert.NilError(t, daemon.Await(t.Context(), "\n"))
	var ports map[string]uint16
	assert.NilError(t, json.Unmarshal([]byte(daemon.Stdout.String()), &ports))
	return daemon, ports["local_port"]
}

func TestPortsOnAFleet(t *testing.T) {
	t.Parallel()
	fleet, _ := containerFleet(t)
	person := openContainer(t, fleet.Admin)
	var gateway map[string]string
	assert.NilError(t, json.Unmarshal([]byte(fleet.Gateway.Stdout.String()), &gateway))
	bot := expect.OK(fleet.Admin.CreateToken(t.Context(), schema.TokenRequest{Name: "bot", Kind: schema.Agent})).In(t)

	found := person.startDevServer(t, "::1")
	expect.Same(t, found.HostPort, nil)
	expect.Same(t, expect.OK(person.api.SetPort(t.Context(), person.ID, found.GuestPort, schema.PortChange{})).In(t).HostPort, nil)
	_, err := person.api.SetPort(t.Context(), person.ID, found.GuestPort, schema.PortChange{LAN: new(true)})
	expect.Code(t, err, rig.Unsupported)

	wantHalfCloses(t, person, func(p schema.Port) uint16 {
		_, local := startForward(t, gateway["url"], bot.Secret, person.ID, p.GuestPort)
		return local
	})
	daemon, local := startForward(t, gateway["url"], bot.Secret, person.ID, found.GuestPort)
	origin := fmt.Sprint("http://localhost:", local)
	socket := loadDevPage(t, loopbackClient(t, local), origin)
	expect.Same(t, person.lastRow(t), fmt.Sprintf("connect_port ok map[port:%d]", found.GuestPort))
	person.take(t, false)
	wantCut(t, socket)
	awaitText(t, &daemon.Stderr, "control_held")
	person.handBack(t)

	socket = loadDevPage(t, loopbackClient(t, local), origin)
	deleteToken(t, gateway["url"], newAdmin(t, fleet.Admin), bot.ID)
	wantCut(t, socket)
}

func newAdmin(t *testing.T, admin *client.Client) string {
	return expect.OK(admin.CreateToken(t.Context(), schema.TokenRequest{Name: "root", Kind: schema.Human, Role: schema.Admin})).In(t).Secret
}

func deleteToken(t *testing.T, gateway, bearer, id string) {
	t.Helper()
	answer, _ := browse(t, http.DefaultClient, http.MethodDelete, gateway+"/v1/tokens/"+id, "", "Authorization", "Bearer "+bearer)
	expect.Same(t, answer.status, http.StatusNoContent)
}

func wantCut(t *testing.T, socket *websocket.Conn) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), expect.Patience)
	defer cancel()
	if _, _, err := socket.Read(ctx); err == nil || ctx.Err() != nil {
		t.Errorf("the socket stayed open: %v", err)
	}
}
