package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/rigs/rigs/gateway/schema"
)

// ChangeLimits needs the operator's token.
func (c *Client) ChangeLimits(ctx context.Context, workspace string, change schema.LimitsChange) (schema.Limits, error) {
	return call[schema.Limits](ctx, c, http.MethodPatch, "/v1/workspaces/"+url.PathEscape(workspace)+"/limits", change)
}
