package egressdns

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/miekg/dns"
	"go.uber.org/goleak"
	"gotest.tools/v3/assert"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/link/ethernet"
	"gvisor.dev/gvisor/pkg/tcpip/network/arp"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"

	"github.com/rigs/rigs/egressdns/allowlist"
	"github.com/rigs/rigs/egressdns/dnstest"
)

const patience = 30 * time.Second

var fixtureIP = netip.MustParseAddr("127.0.0.1")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testRig is a gate with a fixture resolver and a dialer that records, and
// that reaches nothing but the test's own listeners.
type testRig struct {
	t     testing.TB
	gate  *Gate
	dns   *dnstest.Server
	link  Link         // the guest's end
	guest *stack.Stack // nil if the test speaks in frames
	// paused makes the guest hear nothing.
	paused atomic.Bool

	mu       sync.Mutex
	dials    []string
	fixtures map[string]string
}

func equal[T any](t testing.TB, what string, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func socketPair(t testing.TB, kind int) (ends [2]net.Conn) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, kind, 0)
	assert.NilError(t, err)
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "link")
		ends[i], err = net.FileConn(file)
		assert.NilError(t, errors.Join(err, file.Close()))
	}
	t.Cleanup(func() { _, _ = ends[0].Close(), ends[1].Close() })
	return ends
}

func newBareRig(t testing.TB, allow ...string) *testRig {
	ends := socketPair(t, syscall.SOCK_STREAM)
	assert.NilError(t, ends[1].SetDeadline(time.Now().Add(2*patience)))
	r := &testRig{t: t, dns: dnstest.Start(t), link: StreamLink(ends[1]), fixtures: map[string]string{}}
	r.dns.SetA("allowed.test", fixtureIP)
	r.dns.SetA("other.test", fixtureIP)
	guard := NewGuard(Config{Resolver: r.dns.Addr(), AllowCIDRs: []netip.Prefix{netip.PrefixFrom(fixtureIP, 32)}, Dial: r.dialFixture})
	var err error
	r.gate, err = New(StreamLink(ends[0]), guard)
	assert.NilError(t, err)
	t.Cleanup(func() { assert.NilError(t, r.gate.Close()) })
	r.allow(allow...)
	return r
}

// newRig adds a guest that verifies checksums and finds the gate by ARP.
func newRig(t testing.TB, allow ...string) *testRig {
	r := newBareRig(t, allow...)
	r.guest = stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol, arp.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	guest := &network{stack: r.guest, nic: &card{Endpoint: channel.New(4096, maxFrameSize, tcpip.LinkAddress(GuestMAC)), link: r.link}}
	address := tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: stackAddress(GuestIP).WithPrefix()}
	for _, err := range []tcpip.Error{
		r.guest.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPRecovery(0))),
		r.guest.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPTimeWaitTimeoutOption(0))),
		r.guest.CreateNIC(nicID, ethernet.New(guest.nic)),
		r.guest.AddProtocolAddress(nicID, address, stack.AddressProperties{}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	r.guest.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, Gateway: stackAddress(GateIP), NIC: nicID}})

	var pumps sync.WaitGroup
	pumps.Go(func() { guest.nic.transmit(t.Context()) })
	pumps.Go(func() {
		buf := make([]byte, maxFrameSize)
		for n, err := r.link.ReadFrame(buf); err == nil; n, err = r.link.ReadFrame(buf) {
			if !r.paused.Load() {
				guest.inject(buf[:n])
			}
		}
	})
	t.Cleanup(func() {
		_ = r.link.Close()
		pumps.Wait()
		guest.close()
	})
	return r
}

func (r *testRig) allow(entries ...string) {
	list, err := allowlist.Parse(entries, nil)
	assert.NilError(r.t, err)
	r.gate.SetAllowlist(list)
}

func (r *testRig) dialFixture(ctx context.Context, network, address string) (net.Conn, error) {
	r.mu.Lock()
	r.dials = append(r.dials, address)
	fixture, ok := r.fixtures[address]
	r.mu.Unlock()
	if !ok {
		return nil, syscall.ECONNREFUSED
	}
	return new(net.Dialer).DialContext(ctx, network, fixture)
}

func (r *testRig) dialled() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.dials)
}

// listen stands in for a port of fixtureIP.
func (r *testRig) listen(port uint16) net.Listener {
	listener, err := new(net.ListenConfig).Listen(r.t.Context(), "tcp", "127.0.0.1:0")
	assert.NilError(r.t, err)
	r.t.Cleanup(func() { _ = listener.Close() })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fixtures[netip.AddrPortFrom(fixtureIP, port).String()] = listener.Addr().String()
	return listener
}

func serveEach(listener net.Listener, handle func(net.Conn)) {
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				handle(conn)
				_ = conn.Close()
			}()
		}
	}()
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func (r *testRig) own(conn net.Conn) {
	assert.NilError(r.t, conn.SetDeadline(time.Now().Add(patience)))
	r.t.Cleanup(func() { _ = conn.Close() })
}

func (r *testRig) accept(listener net.Listener) net.Conn {
	conn, err := listener.Accept()
	assert.NilError(r.t, err)
	r.own(conn)
	return conn
}

func fullAddress(ip netip.Addr, port uint16) tcpip.FullAddress {
	return tcpip.FullAddress{Addr: stackAddress(ip), Port: port}
}

func (r *testRig) tryConnect(ip netip.Addr, port uint16) (*gonet.TCPConn, error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	return gonet.DialContextTCP(ctx, r.guest, fullAddress(ip, port), ipv4.ProtocolNumber)
}

func (r *testRig) connect(name string, port uint16) *gonet.TCPConn {
	r.t.Helper()
	conn, err := r.tryConnect(r.lookup(name), port)
	assert.NilError(r.t, err)
	r.own(conn)
	return conn
}

func (r *testRig) wantRefused(ip netip.Addr, port uint16) {
	r.t.Helper()
	_, err := r.tryConnect(ip, port)
	if op, ok := errors.AsType[*net.OpError](err); !ok || op.Err.Error() != new(tcpip.ErrConnectionRefused).String() {
		r.t.Errorf("connect to %s: got %v, want a refusal", net.JoinHostPort(ip.String(), strconv.Itoa(int(port))), err)
	}
}

func (r *testRig) dialUDP(ip netip.Addr, port uint16) net.Conn {
	conn, err := gonet.DialUDP(r.guest, nil, new(fullAddress(ip, port)), ipv4.ProtocolNumber)
	assert.NilError(r.t, err)
	r.own(conn)
	return conn
}

func ask(t testing.TB, conn net.Conn, name string, kind uint16) *dns.Msg {
	t.Helper()
	stream := &dns.Conn{Conn: conn}
	assert.NilError(t, stream.WriteMsg(new(dns.Msg).SetQuestion(dns.Fqdn(name), kind)))
	reply, err := stream.ReadMsg()
	assert.NilError(t, err)
	return reply
}

func (r *testRig) lookup(name string) netip.Addr {
	r.t.Helper()
	reply := ask(r.t, r.dialUDP(GateIP, dnsPort), name, dns.TypeA)
	if len(reply.Answer) != 1 {
		r.t.Fatalf("look up %s: %v", name, reply)
	}
	return netip.MustParseAddr(reply.Answer[0].(*dns.A).A.String())
}

func (r *testRig) wantDenied(want ...Denial) {
	r.t.Helper()
	equal(r.t, "denials", r.gate.Denied(), want, cmpopts.IgnoreFields(Denial{}, "At"))
}

func (r *testRig) sessionCount() int {
	r.gate.policy.mu.Lock()
	defer r.gate.policy.mu.Unlock()
	return len(r.gate.policy.sessions)
}

func (r *testRig) wantIdle() {
	r.t.Helper()
	eventually(r.t, "every session ends", func() bool { return r.sessionCount() == 0 })
}

func send(t testing.TB, conn io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	assert.NilError(t, err)
}

func expect(t testing.TB, conn io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(conn, got)
	assert.NilError(t, err)
	equal(t, "received", string(got), want)
}

func readAll(t testing.TB, conn io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(conn)
	assert.NilError(t, err)
	return string(data)
}

func wantReset(t testing.TB, conn io.Reader) {
	t.Helper()
	_, err := io.Copy(io.Discard, conn)
	if err == nil || os.IsTimeout(err) {
		t.Errorf("read to the end: got %v, want a reset", err)
	}
}
