package browsertest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/shim/devdomain"
	"github.com/rigs/rigs/shim/rig"
)

// Ports of the terminal. The site answers on all but closedPort.
const (
	devPort    = 3000
	closedPort = 3001
	// impostorPort speaks TLS under another authority of the same name.
	impostorPort = 8443
)

// terminal implements devdomain.Terminal with servers on the host.
type terminal struct {
	authority      *certs.SiteAuthority
	site, impostor string
}

func newTerminal(t *testing.T, s *site) *terminal {
	authority, err := devdomain.OpenAuthority(t.TempDir())
	other, otherErr := devdomain.OpenAuthority(t.TempDir())
	if err := errors.Join(err, otherErr); err != nil {
		t.Fatal(err)
	}
	leaf, err := other.Leaf("app.test")
	if err != nil {
		t.Fatal(err)
	}
	impostor := httptest.NewUnstartedServer(s)
	impostor.TLS, impostor.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{*leaf}}, log.New(io.Discard, "", 0)
	impostor.StartTLS()
	t.Cleanup(impostor.Close)
	return &terminal{authority: authority, site: fmt.Sprint("127.0.0.1:", s.port), impostor: impostor.Listener.Addr().String()}
}

func (*terminal) Find(_ context.Context, domain string) (uint16, error) {
	switch domain {
	case "app.test", "app.localhost":
		return devPort, nil
	case "closed.test":
		return closedPort, nil
	}
	return 0, errors.New("no such dev domain")
}

func (t *terminal) Dial(ctx context.Context, port uint16) (devdomain.Conn, error) {
	address := t.site
	switch port {
	case closedPort:
		return nil, errors.New("nothing listens")
	case impostorPort:
		address = t.impostor
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

func testDevDomains(c *client) {
	page := c.site.publish(reach)
	for _, site := range []struct {
		origin string
		secure bool
	}{
		{"https://app.test", true}, {"https://app.localhost", true}, {"http://app.localhost", true}, {"http://app.test", false},
		{"http://localhost:3000", true}, {"http://127.0.0.1:3000", true}, {"http://localhost", true}, {"http://app.test:3000", false},
	} {
		c.do("navigate", "url", site.origin+page)
		c.is("[location.origin, isSecureContext]", fmt.Sprintf("[%q,%t]", site.origin, site.secure))
		// A front end calls its back end. WebKit counts localhost as mixed content, and
		// Chromium opens it only to secure contexts.
		backEnd := "http://localhost:4000"
		if c.setup.Name == rig.WebKit && strings.HasPrefix(site.origin, "https:") {
			backEnd = "https://app.localhost"
		} else if c.setup.Name == rig.Chromium && !site.secure {
			backEnd = "https://app.test"
		}
		c.is(fmt.Sprintf(`fetch("%s/probe", {mode: "no-cors"}).then(() => true, () => false)`, backEnd), "true")
	}
	if got := c.site.requests("app.test", page); len(got) == 0 || got[0].Get("X-Forwarded-Proto") != "https" {
		c.Errorf("the dev server got %v, want a request marked as https", got)
	}

	c.refused("localhost:3001: nothing listens", "navigate", "url", fmt.Sprint("http://localhost:", closedPort))
	c.holds(said(c.do("navigate", "url", "https://closed.test")), "status 502", "closed.test: nothing listens")
	c.holds(said(c.do("navigate", "url", "https://other.localhost")), "status 502", "other.localhost: no such dev domain")
	c.holds(c.refused("egress allowlist", "navigate", "url", "https://"+unlistedHost), unlistedHost+": no such dev domain")
	c.lacks(said(c.show("Outside")), "terminal")

	c.keepsOutsidersFromTheTerminal()

	secret := c.site.publish("")
	c.refused("did not load", "navigate", "url", fmt.Sprintf("https://app.test:%d%s", impostorPort, secret))
	if len(c.site.requests("app.test", secret)) > 0 {
		c.Error("the browser trusted another authority")
	}
}

// keepsOutsidersFromTheTerminal first lets an image open a connection, which the
// calls may then reuse.
func (c *client) keepsOutsidersFromTheTerminal() {
	target := c.site.publish("<title>Back</title>")
	for _, host := range []string{"localhost:3000", "app.test", "app.test:3000"} {
		c.show(reach)
		c.is(fmt.Sprintf(`new Promise((done) => Object.assign(new Image, {onerror: done, src: "http://%s/probe"}))
			.then(() => fetch("http://%[1]s%s", {mode: "no-cors", method: "POST", body: "x"})).catch(() => {})
			.then(() => reach(%[1]q)).then((reached) => reached[1])`, host, target), "false")
	}
	if got := append(c.site.requests("localhost", target), c.site.requests("app.test", target)...); len(got) > 0 {
		c.Errorf("an outside page's calls reached the terminal: %v", got)
	}
	for _, origin := range []string{"http://localhost:3000", "http://app.test", "https://app.test"} {
		c.show(`<form method="post" action="` + origin + target + `"><button>Return</button></form>`)
		c.do("click", "selector", "button")
		c.is("document.title", `"Back"`)
	}
}

func (c *client) trustsDevDomains() {
	c.Helper()
	c.holds(c.do("navigate", "url", "https://app.test"+c.site.publish("<title>Trusted</title>")).Text, "title: Trusted")
}
