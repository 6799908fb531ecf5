package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/rigs/rigs/gateway/schema"
)

// Secrets describes the secrets that the client's token may use.
func (c *Client) Secrets(ctx context.Context) (schema.SecretList, error) {
	return call[schema.SecretList](ctx, c, http.MethodGet, "/v1/secrets", nil)
}

// PutSecret stores or replaces a secret. It needs an admin's token.
func (c *Client) PutSecret(ctx context.Context, request schema.SecretRequest) (schema.Secret, error) {
	return call[schema.Secret](ctx, c, http.MethodPost, "/v1/secrets", request)
}

// ChangeSecret replaces a secret's value or grants. It needs an admin's token.
func (c *Client) ChangeSecret(ctx context.Context, name string, change schema.SecretChange) (schema.Secret, error) {
	return call[schema.Secret](ctx, c, http.MethodPatch, "/v1/secrets/"+url.PathEscape(name), change)
}

// DeleteSecret needs an admin's token.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return c.do(ctx, http.MethodDelete, "/v1/secrets/"+url.PathEscape(name), nil, nil)
}
