package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/rigs/rigs/gateway/schema"
)

// Hosts lists the fleet. It needs the operator's token, as do the calls below.
func (c *Client) Hosts(ctx context.Context) (schema.HostList, error) {
	return call[schema.HostList](ctx, c, http.MethodGet, "/v1/hosts", nil)
}

// DrainHost has a host take no new rigs, and exit once its own have ended.
func (c *Client) DrainHost(ctx context.Context, id string, request schema.DrainRequest) (schema.Host, error) {
	return call[schema.Host](ctx, c, http.MethodPost, "/v1/hosts/"+url.PathEscape(id)+"/drain", request)
}

// RemoveHost ends a host's certificate and fails its rigs.
func (c *Client) RemoveHost(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, "/v1/hosts/"+url.PathEscape(id), nil, nil)
}

// CreateJoinToken makes a token with which a new host joins.
func (c *Client) CreateJoinToken(ctx context.Context, request schema.JoinTokenRequest) (schema.NewJoinToken, error) {
	return call[schema.NewJoinToken](ctx, c, http.MethodPost, "/v1/join-tokens", request)
}

// JoinTokens lists those that a host could use.
func (c *Client) JoinTokens(ctx context.Context) (schema.JoinTokenList, error) {
	return call[schema.JoinTokenList](ctx, c, http.MethodGet, "/v1/join-tokens", nil)
}

// RevokeJoinToken lets no more hosts join with a token.
func (c *Client) RevokeJoinToken(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, "/v1/join-tokens/"+url.PathEscape(id), nil, nil)
}
