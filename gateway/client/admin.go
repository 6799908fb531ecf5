package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/rigs/rigs/gateway/schema"
)

// CreateWorkspace needs the operator's token.
func (c *Client) CreateWorkspace(ctx context.Context, name string) (schema.NewWorkspace, error) {
	return call[schema.NewWorkspace](ctx, c, http.MethodPost, "/v1/workspaces", schema.WorkspaceRequest{Name: name})
}

// CreateToken needs an admin's token.
func (c *Client) CreateToken(ctx context.Context, request schema.TokenRequest) (schema.NewToken, error) {
	return call[schema.NewToken](ctx, c, http.MethodPost, "/v1/tokens", request)
}

// Tokens lists the workspace's. It needs an admin's token.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[schema.Token, error] {
	return pages(ctx, c, "/v1/tokens", url.Values{}, func(page schema.TokenList) ([]schema.Token, string) { return page.Tokens, page.Next })
}

// RevokeToken ends a token and those that it made, and closes the rigs that they
// opened. It needs an admin's token.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, "/v1/tokens/"+url.PathEscape(id), nil, nil)
}

// RetireToken is RevokeToken that spares the tokens that it made. Only a person may.
func (c *Client) RetireToken(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, "/v1/tokens/"+url.PathEscape(id)+"?keep_made=true", nil, nil)
}

// Me describes the client's own token.
func (c *Client) Me(ctx context.Context) (schema.Token, error) {
	return call[schema.Token](ctx, c, http.MethodGet, "/v1/me", nil)
}

// Settings gives the workspace's. It needs an admin's token.
func (c *Client) Settings(ctx context.Context) (schema.Settings, error) {
	return call[schema.Settings](ctx, c, http.MethodGet, "/v1/settings", nil)
}

// ReplaceSettings sets the given settings and returns the rest to their defaults.
func (c *Client) ReplaceSettings(ctx context.Context, change schema.SettingsChange) (schema.Settings, error) {
	return call[schema.Settings](ctx, c, http.MethodPut, "/v1/settings", change)
}

// ChangeSettings changes the given settings of the workspace and keeps the rest.
func (c *Client) ChangeSettings(ctx context.Context, change schema.SettingsChange) (schema.Settings, error) {
	return call[schema.Settings](ctx, c, http.MethodPatch, "/v1/settings", change)
}

// DeleteWorkspace ends its tokens and closes its rigs. It needs the operator's token.
func (c *Client) DeleteWorkspace(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, "/v1/workspaces/"+url.PathEscape(id), nil, nil)
}

// ChangeWorkspace needs the operator's token.
func (c *Client) ChangeWorkspace(ctx context.Context, id string, change schema.WorkspaceChange) error {
	_, err := call[schema.WorkspaceChange](ctx, c, http.MethodPatch, "/v1/workspaces/"+url.PathEscape(id), change)
	return err
}
