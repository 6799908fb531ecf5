package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/wsstream"
	"github.com/rigs/rigs/shim/tunnel"
)

func portPath(id string, port uint16) string { return fmt.Sprintf("%s/ports/%d", rigPath(id), port) }

// Ports lists a terminal's ports.
func (c *Client) Ports(ctx context.Context, id string) (schema.PortList, error) {
	return call[schema.PortList](ctx, c, http.MethodGet, rigPath(id)+"/ports", nil)
}

// SetPort keeps a port forwarded, and changes its dev domain and its sharing.
func (c *Client) SetPort(ctx context.Context, id string, port uint16, change schema.PortChange) (schema.Port, error) {
	return call[schema.Port](ctx, c, http.MethodPut, portPath(id, port), change)
}

// ReleasePort undoes SetPort.
func (c *Client) ReleasePort(ctx context.Context, id string, port uint16) error {
	return c.do(ctx, http.MethodDelete, portPath(id, port), nil, nil)
}

// Previews lists a terminal's preview links. Link makes them.
func (c *Client) Previews(ctx context.Context, id string) (schema.PreviewList, error) {
	return call[schema.PreviewList](ctx, c, http.MethodGet, rigPath(id)+"/previews", nil)
}

// RevokePreview ends a preview link and its connections.
func (c *Client) RevokePreview(ctx context.Context, id, previewID string) error {
	return c.do(ctx, http.MethodDelete, rigPath(id)+"/previews/"+url.PathEscape(previewID), nil, nil)
}

// Forward joins conn to a terminal's port until both have ended. It closes conn
// unless it fails to connect.
func (c *Client) Forward(ctx context.Context, id string, port uint16, conn tunnel.Duplex) error {
	options := &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: http.Header{"Authorization": {"Bearer " + c.token}}}
	socket, response, err := websocket.Dial(ctx, c.base+portPath(id, port)+"/socket", options) //nolint:bodyclose // Dial owns the body.
	if response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		return c.problem(response)
	} else if err != nil {
		return fmt.Errorf("reach the gateway at %s: %w", c.base, err)
	}
	if err := wsstream.Join(ctx, socket, conn); err != nil {
		_ = socket.CloseNow()
		return err
	}
	// The gateway may have closed first.
	_ = socket.Close(websocket.StatusNormalClosure, "")
	return nil
}
