package api

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/shim/rig"
)

// host gives the Host header. Fiber's own accessor believes X-Forwarded-Host.
func host(c *fiber.Ctx) string { return string(c.Request().Host()) }

// ownHost keeps out a page whose own name has been pointed at loopback.
func (s *Server) ownHost(authority string) bool {
	name := strings.TrimSuffix(strings.ToLower((&url.URL{Host: authority}).Hostname()), ".")
	address, _ := netip.ParseAddr(name)
	return name == "localhost" || address.IsLoopback() || strings.EqualFold(name, s.PublicURL.Hostname())
}

func (s *Server) publicURL(c *fiber.Ctx) url.URL {
	public := s.PublicURL
	if public.Host == "" {
		public.Host = host(c)
	}
	return public
}

// checkOrigin admits programs, which send no Origin, and pages that are the
// gateway's own or the workspace's.
func (s *Server) checkOrigin(c *fiber.Ctx, caller auth.Caller) error {
	origin := c.Get(fiber.HeaderOrigin)
	if origin == "" || slices.Contains(caller.Settings.EmbedOrigins, origin) {
		return nil
	}
	for _, authority := range []string{s.PublicURL.Host, host(c)} {
		if own, err := auth.ParseOrigin(s.PublicURL.Scheme + "://" + authority); err == nil && own == origin {
			return nil
		}
	}
	return rig.Errorf(rig.Forbidden, "the origin %.100q is not in the workspace's setting embed_origins", origin)
}
