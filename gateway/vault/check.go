package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/rigs/rigs/egressdns/broker"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// A value shorter than minValueBytes would turn up by chance in downloads, and be masked there.
	minValueBytes = 8
	maxSpaceBytes = 256
)

var (
	namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)
	envPattern  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// transportHeaders frame or route a request, or are rewritten on its way.
	transportHeaders = []string{
		"Accept-Encoding", "Connection", "Content-Length", "Host", "Keep-Alive", "Proxy-Authorization", "Range", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
	}
)

// describe checks all of a request but its value and grants.
func describe(request schema.SecretRequest) (schema.Secret, error) {
	secret := schema.Secret{
		Name: strings.TrimSpace(request.Name), Env: strings.TrimSpace(request.Env), Header: http.CanonicalHeaderKey(strings.TrimSpace(request.Header)),
		Spaces: request.Spaces, Tokens: request.Tokens,
	}
	switch {
	case !namePattern.MatchString(secret.Name):
		return secret, rig.FieldError("name", "must start with a letter or digit, and hold only those, dots, hyphens and underscores")
	case !envPattern.MatchString(secret.Env):
		return secret, rig.FieldError("env", "must name a variable, such as GITHUB_TOKEN")
	case !httpguts.ValidHeaderFieldName(secret.Header) || slices.Contains(transportHeaders, secret.Header):
		return secret, rig.FieldError("header", "must be the name alone of a header that carries credentials, such as Authorization or X-Api-Key")
	}
	for i, text := range request.Hosts {
		host, err := broker.CanonicalHost(text)
		if err != nil {
			return secret, rig.FieldError(fmt.Sprintf("hosts[%d]", i), "is refused: %v", err)
		}
		if !slices.Contains(secret.Hosts, host) {
			secret.Hosts = append(secret.Hosts, host)
		}
	}
	return secret, nil
}

// cleanValue drops what an editor or a paste adds. Its error does not repeat the value.
func cleanValue(value string) (string, error) {
	value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff"))
	if len(value) < minValueBytes || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", rig.FieldError("value", "must be one line of at least %d printable ASCII characters, since it travels in a header", minValueBytes)
	}
	return value, nil
}

// checkGrants repeats no token, as someone may have given one in place of its id.
func (v *Vault) checkGrants(ctx context.Context, workspace string, spaces, tokens []string) error {
	for i, space := range spaces {
		if space == "" || len(space) > maxSpaceBytes {
			return rig.FieldError(fmt.Sprintf("spaces[%d]", i), "must be 1 to %d bytes", maxSpaceBytes)
		}
	}
	for i, id := range tokens {
		if _, _, err := v.Store.Token(ctx, workspace, id); errors.Is(err, store.ErrToken) {
			return rig.FieldError(fmt.Sprintf("tokens[%d]", i), "must be the id of a working token, as GET /v1/tokens lists them")
		} else if err != nil {
			return err
		}
	}
	return nil
}
