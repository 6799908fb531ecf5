package browsertest

import (
	"fmt"
	"html"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/egressdns/dnstest"
)

// The site answers to all of these, but the last is not on the allowlist.
const (
	siteHost     = "site.test"
	otherHost    = "other.example"
	unlistedHost = "unlisted.test"
)

const signInPage = `<title>Sign in</title><h1>Sign in</h1><form method=post action=/session>
<label>User <input name=user></label><label>Password <input name=password type=password></label>
<label>Plan <select name=plan><option>Free<option value=pro>Professional</select></label>
<label><input type=checkbox name=terms> I agree</label><button>Enter</button></form>`

type site struct {
	port     int
	guard    *egressdns.Guard
	resolver *dnstest.Server

	mu    sync.Mutex
	pages map[string]string
	// seen has the headers of each request, by host and path.
	seen map[string][]http.Header
	// arrived is told of each request for /never.
	arrived chan struct{}
}

func startSite(t *testing.T) *site {
	s := &site{resolver: dnstest.Start(t), pages: map[string]string{}, seen: map[string][]http.Header{}, arrived: make(chan struct{}, 16)}
	loopback := netip.MustParseAddr("127.0.0.1")
	for _, name := range []string{siteHost, otherHost, unlistedHost} {
		s.resolver.SetA(name, loopback)
	}
	s.guard = egressdns.NewGuard(egressdns.Config{Resolver: s.resolver.Addr(), AllowCIDRs: []netip.Prefix{netip.PrefixFrom(loopback, 32)}})
	server := httptest.NewServer(s)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.port = server.Listener.Addr().(*net.TCPAddr).Port
	return s
}

func (s *site) url(host, path string) string {
	return fmt.Sprintf("http://%s:%d%s", host, s.port, path)
}

// publish gives a page a path of its own.
func (s *site) publish(body string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := fmt.Sprintf("/page/%d", len(s.pages))
	s.pages[path] = body
	return path
}

func (s *site) requests(host, path string) []http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen[host+path]
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host, _, _ := strings.Cut(r.Host, ":")
	s.mu.Lock()
	s.seen[host+r.URL.Path] = append(s.seen[host+r.URL.Path], r.Header)
	body, found := s.pages[r.URL.Path]
	s.mu.Unlock()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	switch r.URL.Path {
	case "/sign-in":
		body = signInPage
	case "/session":
		if r.FormValue("password") == password {
			http.SetCookie(w, &http.Cookie{Name: "session", Value: r.FormValue("user") + "/" + r.FormValue("plan") + "/" + r.FormValue("terms")})
		}
		http.Redirect(w, r, "/account", http.StatusSeeOther)
	case "/account":
		body = "<title>Account</title><body style='background:#00f'><h1>" + html.EscapeString(r.Header.Get("Cookie")) + "</h1>"
	case "/redirect":
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	case "/scriptless":
		w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'")
		body = `<style>@keyframes glow { to { color: red } }</style><a style="animation:glow 1s infinite" href="/sign-in">Onward</a><p style="height:3000px">`
	case "/plain":
		w.Header().Set("Content-Type", "text/plain")
		fmt.Fprint(w, "one\n  two")
		return
	case "/worker.js":
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, `onfetch = (event) => event.respondWith(caches.match(event.request).then((kept) => kept ?? fetch(event.request)))`)
		return
	case "/empty":
		w.WriteHeader(http.StatusNoContent)
		return
	case "/never":
		s.arrived <- struct{}{}
		fallthrough
	case "/stall":
		<-r.Context().Done()
	case "/report.csv", "/report.sh":
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", "attachment; filename="+r.URL.Path[1:])
		fmt.Fprint(w, report)
		return
	default:
		if !found {
			w.WriteHeader(http.StatusNotFound)
			body = "<title>Missing</title>" + strings.Repeat("There is no such page. ", 40)
		}
	}
	fmt.Fprint(w, "<!doctype html><link rel=icon href=data:,>", body)
}
