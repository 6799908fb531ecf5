package client

import (
	"context"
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

// Me describes the client's own token.
func (c *Client) Me(ctx context.Context) (schema.Token, error) {
	return call[schema.Token](ctx, c, http.MethodGet, "/v1/me", nil)
}

// ChangeSettings changes the given settings of the workspace and keeps the rest.
func (c *Client) ChangeSettings(ctx context.Context, change schema.SettingsChange) (schema.Settings, error) {
	return call[schema.Settings](ctx, c, http.MethodPatch, "/v1/settings", change)
}

// ChangeWorkspace needs the operator's token.
func (c *Client) ChangeWorkspace(ctx context.Context, id string, change schema.WorkspaceChange) error {
	_, err := call[schema.WorkspaceChange](ctx, c, http.MethodPatch, "/v1/workspaces/"+url.PathEscape(id), change)
	return err
}
