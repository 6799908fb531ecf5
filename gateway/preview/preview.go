// Package preview serves preview links: each leads to one port of a terminal,
// from an origin of its own.
//
// A link reads <scheme>://<id>.<domain>/?rigs_preview=<credential>. The app can
// read the id, which opens nothing alone. A browser trades the query for an
// HttpOnly cookie, and neither is passed on to the app.
package preview

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// credentialName is the query's parameter, and the end of the cookie's name.
	credentialName = "rigs_preview"
	// A connection that waits for another request keeps its rig awake.
	idleTimeout            = 30 * time.Second
	maxIdleConns           = 16
	maxResponseHeaderBytes = 64 << 10
)

var domainName = regexp.MustCompile(`^([a-z0-9-]{1,63}\.)*[a-z][a-z0-9-]{0,62}$`)

// Server answers every request whose Host is under its domain.
type Server struct {
	auth *auth.Authenticator
	rigs *rigs.Service
	// public is the gateway's own address, whose scheme and port previews share.
	public url.URL
	// domain is empty if this gateway serves no previews.
	domain    string
	transport *http.Transport
	uses      recentUses
}

type previewKey struct{}

// New makes a Server. With no domain, a gateway on loopback uses localhost.
func New(db *store.Store, authenticator *auth.Authenticator, hosts *fleet.Fleet, service *rigs.Service, public url.URL, domain string) (*Server, error) {
	domain = strings.TrimPrefix(canonical(strings.TrimSpace(domain)), "*.")
	if address, _ := netip.ParseAddr(public.Hostname()); domain == "" && (address.IsLoopback() || canonical(public.Hostname()) == "localhost") {
		domain = "localhost"
	}
	if domain != "" && !domainName.MatchString(domain) {
		return nil, errors.New("the preview domain must read like previews.example.com, with no scheme or port")
	}
	return &Server{auth: authenticator, rigs: service, public: public, domain: domain, transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			preview := ctx.Value(previewKey{}).(store.Preview)
			row, err := db.Rig(ctx, preview.Rig)
			if err != nil {
				return nil, err
			}
			if err := row.Refusal(); err != nil {
				return nil, err
			}
			conn, err := hosts.DialPort(ctx, row, preview.Port, link.Actor{})
			if err != nil {
				return nil, err
			}
			return conn, nil
		},
		DisableCompression:     true,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    maxIdleConns,
		MaxResponseHeaderBytes: maxResponseHeaderBytes,
	}}, nil
}

func canonical(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

// Check fails if this gateway serves no previews.
func (s *Server) Check() error {
	if s.domain == "" {
		return &rig.Error{Code: rig.Unsupported, Field: "lane", Detail: "lane preview needs a gateway that was started with --preview-domain; meanwhile use `rig forward`"}
	}
	return nil
}

// Link spells out a stored link, for a gateway that is reached at public.
func (s *Server) Link(public url.URL, preview store.Preview) schema.Link {
	target := url.URL{Scheme: public.Scheme, Host: preview.ID + "." + s.domain, Path: "/"}
	if port := public.Port(); port != "" {
		target.Host += ":" + port
	}
	target.RawQuery = credentialName + "=" + s.auth.PreviewCredential(preview)
	return schema.Link{ID: preview.ID, URL: target.String(), Query: target.RawQuery, ExpiresAt: preview.ExpiresAt()}
}

// Claims gives the link's id if authority, a Host header, is a preview's. Such a
// request must reach nothing else.
func (s *Server) Claims(authority string) (id string, ok bool) {
	name := canonical((&url.URL{Host: authority}).Hostname())
	if s.domain == "" || name == canonical(s.public.Hostname()) {
		return "", false
	}
	return strings.CutSuffix(name, "."+s.domain)
}
