package preview

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

// maxCredentials allows for cookies of our name that a neighbouring app has set.
const maxCredentials = 4

// pass is a visitor's verified credential.
type pass struct {
	store.Preview
	credential string
	// inQuery is set if it came in the URL, and so is not yet a cookie.
	inQuery bool
}

// admit checks a request, and takes every credential out of it.
func (s *Server) admit(ctx context.Context, id string, request *http.Request) (pass, error) {
	var inQuery, inCookies []string
	request.URL.RawQuery, inQuery = extract(request.URL.RawQuery, "&", credentialName)
	var cookies string
	cookies, inCookies = extract(strings.Join(request.Header.Values("Cookie"), "; "), ";", s.cookieName())
	if request.Header.Del("Cookie"); cookies != "" {
		request.Header.Set("Cookie", cookies)
	}
	if slices.ContainsFunc(request.Header.Values("Authorization"), auth.IsToken) {
		request.Header.Del("Authorization")
	}

	if request.Header.Get("Service-Worker") != "" {
		return pass{}, rig.Errorf(rig.Forbidden, "a preview runs no service worker, which could read its link and outlive it")
	}
	if origin, err := url.Parse(request.Header.Get("Origin")); err == nil {
		if other, ok := s.Claims(origin.Host); ok && other != id {
			return pass{}, rig.Errorf(rig.Forbidden, "one preview cannot call another")
		}
	}
	// Previews are one site to a browser, which gives their cookies to a neighbour's
	// scripts, images and forms, with or without an Origin.
	followsLink := request.Method == http.MethodGet && request.Header.Get("Sec-Fetch-Mode") == "navigate"
	if request.Header.Get("Sec-Fetch-Site") == "same-site" && !followsLink {
		inCookies = nil
	}
	credentials := slices.Concat(inQuery, inCookies)
	for _, credential := range credentials[:min(len(credentials), maxCredentials)] {
		if preview, err := s.auth.VerifyPreview(ctx, id, credential); !errors.Is(err, auth.ErrPreview) {
			return pass{preview, credential, slices.Contains(inQuery, credential)}, err
		}
	}
	return pass{}, auth.ErrPreview
}

// extract takes the values of one name out of a list of pairs, and leaves the
// rest exactly as it was spelled.
func extract(pairs, separator, name string) (rest string, values []string) {
	var kept []string
	for pair := range strings.SplitSeq(pairs, separator) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(pair), name+"="); ok {
			values = append(values, value)
		} else {
			kept = append(kept, pair)
		}
	}
	return strings.TrimSpace(strings.Join(kept, separator)), values
}

// cookieName has, where it can, the prefix that keeps neighbours from setting it.
func (s *Server) cookieName() string {
	if s.public.Scheme == "https" {
		return "__Host-" + credentialName
	}
	return credentialName
}

func (s *Server) cookie(p pass) string {
	return (&http.Cookie{
		Name: s.cookieName(), Value: p.credential, Path: "/", Expires: p.ExpiresAt(),
		HttpOnly: true, Secure: s.public.Scheme == "https", SameSite: http.SameSiteLaxMode,
	}).String()
}

// opensPage reports whether the answer becomes a document, whose scripts could
// read its address.
func opensPage(request *http.Request) bool {
	return request.Header.Get("Sec-Fetch-Mode") == "navigate" || strings.Contains(request.Header.Get("Accept"), "text/html")
}
