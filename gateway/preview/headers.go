package preview

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

var hopByHop = []string{
	"Connection", "Expect", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// site is the two names of one app.
type site struct {
	// origin is what the visitor sees.
	origin string
	port   uint16
}

// local is the Host that a dev server expects.
func (s site) local() string { return fmt.Sprintf("localhost:%d", s.port) }

// dropHopByHop keeps only a WebSocket's upgrade.
func dropHopByHop(header http.Header) {
	upgrade := strings.EqualFold(header.Get("Upgrade"), "websocket")
	for name := range strings.SplitSeq(strings.Join(slices.Concat(header.Values("Connection"), hopByHop), ","), ",") {
		header.Del(strings.TrimSpace(name))
	}
	if upgrade {
		header.Set("Connection", "Upgrade")
		header.Set("Upgrade", "websocket")
	}
}

func dropPrefixed(header http.Header, prefixes ...string) {
	for name := range header {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			delete(header, name)
		}
	}
}

// inbound makes a request look like one from a browser on the app's own machine.
func (s site) inbound(request *http.Request) {
	header := request.Header
	dropHopByHop(header)
	// A proxy in front may repeat the whole URL in these.
	dropPrefixed(header, "Forwarded", "X-Forwarded-", "X-Original-")
	request.Host, request.Close = s.local(), false
	if strings.Contains(header.Get("Referer"), credentialName) {
		header.Del("Referer")
	}
	for _, name := range []string{"Origin", "Referer"} {
		if rest, ok := strings.CutPrefix(header.Get(name), s.origin); ok && (rest == "" || rest[0] == '/') {
			header.Set(name, "http://"+s.local()+rest)
		}
	}
	if header.Get("User-Agent") == "" {
		header.Set("User-Agent", "") // Or Go would name itself.
	}
}

// outbound keeps an answer's effects to the preview's own origin.
func (s site) outbound(header http.Header) {
	dropHopByHop(header)
	// These steer a proxy in front, or reach the other names of a domain.
	dropPrefixed(header, "X-Accel-", "X-Sendfile", "Surrogate-", "Cdn-Cache-", "Alt-Svc", "Clear-Site-Data")
	header.Set("X-Accel-Buffering", "no")
	// A shared cache would answer visitors who have no link.
	header.Set("Cache-Control", strings.Join(append(header.Values("Cache-Control"), "private"), ", "))

	if to, err := url.Parse(header.Get("Location")); err == nil && to.Port() == strconv.Itoa(int(s.port)) &&
		slices.Contains([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}, to.Hostname()) {
		to.Scheme, to.User, to.Host = "", nil, ""
		header.Set("Location", s.origin+to.String())
	}
	cookies := header.Values("Set-Cookie")
	header.Del("Set-Cookie")
	for _, cookie := range cookies {
		parts := strings.Split(cookie, ";")
		attributes := slices.DeleteFunc(parts[1:], func(attribute string) bool {
			return strings.HasPrefix(strings.ToLower(strings.TrimSpace(attribute)), "domain")
		})
		if !strings.Contains(parts[0], credentialName) {
			header.Add("Set-Cookie", strings.Join(parts[:1+len(attributes)], ";"))
		}
	}
}
