package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/schema"
)

const desktopImagePath = "/v1/images/desktop"

// ImportDesktop has a host fetch the image of the workspace's desktops.
func (c *Client) ImportDesktop(ctx context.Context, source schema.DesktopImageSource) (schema.DesktopImage, error) {
	return call[schema.DesktopImage](ctx, c, http.MethodPut, desktopImagePath, source)
}

// UploadDesktop streams the image of the workspace's desktops, whose SHA-256 is checksum.
func (c *Client) UploadDesktop(ctx context.Context, content io.Reader, checksum string) (image schema.DesktopImage, err error) {
	header := http.Header{"Content-Type": {"application/octet-stream"}}
	response, err := c.sendStream(ctx, http.MethodPut, desktopImagePath+"?sha256="+url.QueryEscape(checksum), header, content)
	if err != nil {
		return image, err
	}
	defer response.Body.Close()
	if err := json.UnmarshalRead(response.Body, &image); err != nil {
		return image, fmt.Errorf("read answer from %s: %w", c.base, err)
	}
	return image, nil
}

// ResetDesktop returns the workspace's desktops to the default image.
func (c *Client) ResetDesktop(ctx context.Context) error {
	return c.do(ctx, http.MethodDelete, desktopImagePath, nil, nil)
}
