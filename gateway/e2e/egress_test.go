package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// curl exits with curlTimedOut if a refusal is silence and not an answer.
	curl         = "curl --silent --show-error --fail --max-time 20 --cacert /tmp/ca.pem "
	curlTimedOut = 28
	greeting     = "hello from the fixture"
)

var (
	granted    = netip.MustParseAddr("127.0.0.1")
	notGranted = netip.MustParseAddr("127.0.0.2")
)

// network is a rig whose only world is fixtures. Names that are tried on ports
// 80 and 443 have no address, so that even a broken gate could dial nothing there.
type network struct {
	machine
	up                   *stack.Up
	dns                  *dnstest.Server
	plain, secure, spare *server
}

func TestEgress(t *testing.T) {
	t.Parallel()
	site, certificate := newSite(t), newCertificate(t, "allowed.test", "other.test")
	n := &network{
		dns:    dnstest.Start(t),
		plain:  serve(t, "127.0.0.1:0", site, nil),
		secure: serve(t, "127.0.0.1:0", site, &certificate),
		spare:  serve(t, "127.0.0.1:0", site, nil),
	}
	for _, name := range []string{"allowed.test", "other.test", "target.test", "moving.test"} {
		n.dns.SetA(name, granted)
	}
	n.dns.SetCNAME("alias.test", "target.test")
	n.up = startUp(t, t.TempDir(), "--egress-resolver", n.dns.Addr(), "--egress-allow-cidr", granted.String()+"/32")
	n.machine = open(t, n.up.Admin, schema.OpenRequest{Egress: &schema.Egress{Allow: []string{at("allowed.test", n.plain), at("allowed.test", n.secure)}}})
	expect.OK(n.api.Act(t.Context(), n.ID, client.Action{Verb: "write_file", Args: rig.WriteFileArgs{Path: "/tmp/ca.pem", Text: &certificate.pem}}, nil)).In(t)

	t.Run("curl and git reach allowed hosts", n.testAllowed)
	t.Run("anything else fails at once", n.testUnlisted)
	t.Run("unlisted look-ups go no further", n.testLookUps)
	t.Run("only the allowed name at its own address", n.testSharedAddress)
	t.Run("an alias opens neither its target nor other ports", n.testAlias)
	t.Run("a name that moves to an ungranted range is refused", n.testRebinding)
	t.Run("UDP goes nowhere", n.testUDP)
	t.Run("removing a host ends its download", n.testRevocation)
	t.Run("an agent cannot open its own way out", n.testAgentGrant)
}

func at(name string, s *server) string { return fmt.Sprintf("%s:%d", name, s.port) }

func (n *network) allow(t *testing.T, entries ...string) {
	t.Helper()
	expect.OK(n.api.SetEgress(t.Context(), n.ID, schema.Egress{Allow: entries})).In(t)
}

// refused wants each command to fail, without a wait and without reaching a server.
func (n *network) refused(t *testing.T, commands ...string) {
	t.Helper()
	reached := func() int64 { return n.plain.accepted.Load() + n.secure.accepted.Load() + n.spare.accepted.Load() }
	for _, command := range commands {
		before := reached()
		if code, output := n.try(t, command); code == 0 || code == curlTimedOut || code == 127 || reached() != before {
			t.Errorf("%s: exit code %d after %d connections\n%s", command, code, reached()-before, output)
		}
	}
}

func (n *network) wantDenied(t *testing.T, name string, port int) {
	t.Helper()
	denied := expect.OK(n.api.Egress(t.Context(), n.ID)).In(t).Denied
	if !slices.ContainsFunc(denied, func(d rig.Denial) bool { return d.Name == name && int(d.Port) == port && d.Reason != "" }) {
		t.Errorf("%s:%d is not among the denied: %+v", name, port, denied)
	}
}

func (n *network) wantNeverAsked(t *testing.T, name string) {
	t.Helper()
	if asked := n.dns.Queries(); strings.Contains(strings.Join(asked, " "), name) {
		t.Errorf("the resolver was asked about %s: %v", name, asked)
	}
}

func (n *network) testAllowed(t *testing.T) {
	for _, origin := range []string{"http://" + at("allowed.test", n.plain), "https://" + at("allowed.test", n.secure)} {
		expect.Text(t, n.run(t, curl+origin+"/hello"), greeting)
		expect.Text(t, n.run(t, "cd $(mktemp -d) && git -c http.sslCAInfo=/tmp/ca.pem clone -q "+origin+"/repo && cat repo/README"), "cloned")
	}
	if !slices.Contains(n.dns.Queries(), "allowed.test") {
		t.Errorf("the fixture resolver saw only %v", n.dns.Queries())
	}
}

func (n *network) testUnlisted(t *testing.T) {
	n.allow(t, at("allowed.test", n.plain))
	expect.Text(t, n.run(t, "id -un; sudo id -un"), "\nroot")
	for _, as := range []string{"", "sudo "} {
		n.refused(t,
			as+curl+"http://"+at("other.test", n.plain)+"/hello",
			as+curl+"https://"+at("other.test", n.secure)+"/hello",
			as+curl+"http://"+at("allowed.test", n.spare)+"/hello",
			as+curl+"http://"+at(egressdns.GateIP.String(), n.plain)+"/hello",
			as+"git clone http://"+at("other.test", n.plain)+"/repo /tmp/refused",
		)
	}
	n.wantDenied(t, "other.test", 0)
	n.wantDenied(t, "allowed.test", n.spare.port)
	expect.Text(t, rigCLI(t, "egress", n.ID, "--data-dir", n.up.DataDir).exits(t, 0).stdout, "other.test", at("allowed.test", n.spare), "not on the allowlist")
}

func (n *network) testLookUps(t *testing.T) {
	n.allow(t, at("allowed.test", n.plain))
	var questions string
	kinds := []string{"A", "AAAA", "TXT", "MX", "NS", "SRV", "CNAME", "HTTPS", "ANY"}
	for _, kind := range kinds {
		questions += fmt.Sprintf(" leak.unlisted.test %s leak.allowed.test %[1]s +tcp", kind)
	}
	if output := n.run(t, "sudo dig"+questions); strings.Count(output, "status: NXDOMAIN") != 2*len(kinds) {
		t.Errorf("want NXDOMAIN for every question:\n%s", output)
	}
	n.wantNeverAsked(t, "leak")
}

func (n *network) testSharedAddress(t *testing.T) {
	n.allow(t, at("allowed.test", n.secure), at("other.test", n.secure))
	other := n.run(t, "getent hosts other.test | cut -d' ' -f1")
	n.allow(t, at("allowed.test", n.secure), "front.test")
	allowed := at("allowed.test", n.secure)
	expect.Text(t, n.run(t, curl+"https://"+allowed+"/hello"), greeting)
	n.refused(t,
		curl+"https://"+at("other.test", n.secure)+"/hello",
		curl+"--resolve "+allowed+":"+other+" https://"+allowed+"/hello",
		curl+"--resolve "+allowed+":"+egressdns.GateIP.String()+" https://"+allowed+"/hello",
		curl+"--header 'Host: hidden.test' http://front.test/hello",
		curl+"--connect-to hidden.test:443:front.test:443 https://hidden.test/hello",
	)
	n.wantDenied(t, "hidden.test", 80)
	n.wantDenied(t, "hidden.test", 443)
	n.wantNeverAsked(t, "front.test")
	n.wantNeverAsked(t, "hidden.test")
}

func (n *network) testAlias(t *testing.T) {
	n.allow(t, at("alias.test", n.plain))
	expect.Text(t, n.run(t, curl+"http://"+at("alias.test", n.plain)+"/hello"), greeting)
	n.refused(t, curl+"http://"+at("target.test", n.plain)+"/hello", curl+"http://"+at("alias.test", n.spare)+"/hello")
}

func (n *network) testRebinding(t *testing.T) {
	hidden := serve(t, at(notGranted.String(), n.plain), nil, nil)
	n.allow(t, at("moving.test", n.plain))
	fetch := curl + "http://" + at("moving.test", n.plain) + "/hello"
	expect.Text(t, n.run(t, fetch), greeting)
	n.dns.SetA("moving.test", notGranted)
	n.refused(t, fetch)
	n.wantDenied(t, "moving.test", n.plain.port)
	if hidden.accepted.Load() != 0 {
		t.Errorf("the server at %s was reached", notGranted)
	}
}

func (n *network) testUDP(t *testing.T) {
	socket := expect.OK(net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(granted, 0)))).In(t)
	defer socket.Close()
	port := socket.LocalAddr().(*net.UDPAddr).Port
	n.allow(t, "quic.test", fmt.Sprintf("allowed.test:%d", port))
	n.run(t, fmt.Sprintf("sudo bash -ec 'echo leak >/dev/udp/quic.test/443; echo leak >/dev/udp/allowed.test/%d'", port))
	n.wantDenied(t, "quic.test", 443)
	n.wantDenied(t, "allowed.test", port)
	n.wantNeverAsked(t, "quic.test")
	assert.NilError(t, socket.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if _, err := socket.Read(make([]byte, 16)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("reading the UDP fixture gave %v, want nothing to read", err)
	}
}

func (n *network) testRevocation(t *testing.T) {
	host := at("allowed.test", n.plain)
	n.allow(t, host)
	var output stack.Output
	ended := make(chan expect.Result[rig.Result], 1)
	go func() {
		ended <- expect.OK(n.api.ExecStream(t.Context(), n.ID, rig.ExecArgs{Command: curl + "--no-buffer http://" + host + "/endless"}, &output, &output))
	}()
	awaitText(t, &output, "the first part")
	rigCLI(t, "egress", n.ID, "--remove", host, "--data-dir", n.up.DataDir).exits(t, 0)
	if code := (<-ended).In(t).Data.(*rig.ExecData).ExitCode; code == 0 || code == curlTimedOut {
		t.Errorf("curl's exit code is %d, want a broken connection\n%s", code, &output)
	}
	expect.Eventually(t, "the server's end is closed", func() bool { return n.plain.live.Load() == 0 })

	rigCLI(t, "egress", n.ID, "--allow", host, "--data-dir", n.up.DataDir).exits(t, 0)
	expect.Text(t, n.run(t, curl+"http://"+host+"/hello"), greeting)
}

func (n *network) testAgentGrant(t *testing.T) {
	_, err := n.up.Agent.SetEgress(t.Context(), n.ID, schema.Egress{Allow: []string{at("other.test", n.plain)}})
	expect.Code(t, err, rig.Forbidden)
	n.refused(t, curl+"http://"+at("other.test", n.plain)+"/hello")
}
