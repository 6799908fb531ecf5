package client

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/rigs/rigs/shim/rig"
)

// MCP makes one request of /mcp, and never repeats it. A refusal is an error,
// unless it is a message for an MCP client.
func (c *Client) MCP(ctx context.Context, method string, header http.Header, message []byte) (*http.Response, error) {
	response, err := c.exchange(ctx, method, "/mcp", header, bytes.NewReader(message))
	if err != nil {
		return nil, err
	}
	status, mediaType := response.StatusCode, response.Header.Get("Content-Type")
	if status < http.StatusMultipleChoices || status < http.StatusInternalServerError && mediaType == "application/json" {
		return response, nil
	}
	defer response.Body.Close()
	if status == http.StatusBadRequest && strings.HasPrefix(mediaType, "text/plain") {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxProblemBytes)) // A part still says something.
		return nil, rig.Errorf(rig.Invalid, "%s", bytes.TrimSpace(text))
	}
	return nil, c.problem(response)
}
