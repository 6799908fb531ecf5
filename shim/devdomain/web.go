package devdomain

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/rigs/rigs/egressdns/lone"
)

const (
	// idleLimit ends unused connections, which would keep the terminal awake.
	idleLimit = time.Minute
	// maxHeaderBytes bounds the head of a request and of a response. One of many
	// short fields takes some fifteen times its size.
	maxHeaderBytes = 64 << 10
	maxHostBytes   = 253
)

// quiet keeps what pages and dev servers get wrong out of the host's log.
var quiet = log.New(io.Discard, "", 0)

// serveWeb answers HTTP on one connection until it closes. It offers no HTTP/2,
// under which a browser asks for more at once than small servers can accept.
func (s *Sites) serveWeb(ctx context.Context, browser net.Conn, secure bool) {
	connections := lone.Listen(browser)
	if secure {
		connections = tls.NewListener(connections, &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return s.authority.Leaf(hello.ServerName)
		}})
	}
	transport := &http.Transport{
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			return s.dial(ctx, netip.MustParseAddrPort(address).Port())
		},
		DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	defer transport.CloseIdleConnections()
	server := &http.Server{
		Handler:     http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.forward(w, r, transport) }),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    quiet, ReadHeaderTimeout: idleLimit, IdleTimeout: idleLimit, MaxHeaderBytes: maxHeaderBytes,
	}
	_ = server.Serve(connections) // It fails once the connection has closed.
}

// forward looks the domain up afresh for a page, but not for each of its parts.
func (s *Sites) forward(w http.ResponseWriter, r *http.Request, transport http.RoundTripper) {
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: r.Host}).Hostname()), ".")
	host = strings.Clone(host[:min(len(host), maxHostBytes)])
	fail := func(w http.ResponseWriter, r *http.Request, err error) {
		if r.Context().Err() == nil {
			s.misses.add(Miss{Address: host, Reason: err.Error()})
		}
		http.Error(w, fmt.Sprintf("%s: %v", host, err), http.StatusBadGateway)
	}
	find := s.findRecent
	if navigates(r.Header) {
		find = s.find
	}
	port, err := uint16(httpPort), s.checkOrigin(r.Context(), r.Header)
	if err == nil && (r.TLS != nil || !isLoopback(host)) {
		port, err = find(r.Context(), host)
	}
	if err != nil {
		fail(w, r, err)
		return
	}
	// The server would otherwise guess a type that the dev server did not send.
	w.Header()["Content-Type"] = nil
	proxy := httputil.ReverseProxy{Transport: transport, ErrorHandler: fail, ErrorLog: quiet, Rewrite: func(request *httputil.ProxyRequest) {
		target := request.Out.URL
		target.Scheme, target.Host, target.RawQuery = "http", fmt.Sprint("127.0.0.1:", port), request.In.URL.RawQuery
		request.SetXForwarded()
		// Debug pages of several frameworks show only to a local client.
		request.Out.Header.Set("X-Forwarded-For", "127.0.0.1")
	}}
	proxy.ServeHTTP(w, r)
}
