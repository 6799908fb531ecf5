package client

import (
	"context"
	"net/http"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// TakeControl takes a rig from its agent, or renews the lease. It needs a person's token.
func (c *Client) TakeControl(ctx context.Context, id string, request schema.TakeRequest) (rig.Rig, error) {
	return call[rig.Rig](ctx, c, http.MethodPost, rigPath(id)+"/control", request)
}

// ReleaseControl hands a rig back. An admin's token ends anyone's control.
func (c *Client) ReleaseControl(ctx context.Context, id string) (rig.Rig, error) {
	return call[rig.Rig](ctx, c, http.MethodDelete, rigPath(id)+"/control", nil)
}

// Signin gives a console address that signs the token's person in once.
func (c *Client) Signin(ctx context.Context, request schema.SigninRequest) (schema.Signin, error) {
	return call[schema.Signin](ctx, c, http.MethodPost, "/v1/signins", request)
}
