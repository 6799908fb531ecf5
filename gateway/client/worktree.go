package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/worktree"
)

func worktreePath(id string) string { return rigPath(id) + "/worktree" }

// Push streams a tar archive into a terminal's worktree. It is never repeated.
func (c *Client) Push(ctx context.Context, id string, query schema.PushQuery, archive io.Reader) (pushed schema.Pushed, err error) {
	values := url.Values{"force": {strconv.FormatBool(query.Force)}, "unfiltered": {strconv.FormatBool(query.Unfiltered)}, "code_host": query.CodeHosts}
	response, err := c.sendStream(ctx, http.MethodPut, worktreePath(id)+"?"+values.Encode(), http.Header{"Content-Type": {"application/x-tar"}}, archive)
	if err != nil {
		// The gateway closes the connection after a refusal, and we may not have seen it yet.
		c.CloseIdleConnections()
		return pushed, err
	}
	defer response.Body.Close()
	if err := json.UnmarshalRead(response.Body, &pushed); err != nil {
		return pushed, fmt.Errorf("read answer from %s: %w", c.base, err)
	}
	return pushed, nil
}

// ListWorktree gives what the rig says that earlier pushes brought.
func (c *Client) ListWorktree(ctx context.Context, id string) (worktree.Listing, error) {
	response, err := c.send(ctx, http.MethodGet, worktreePath(id)+"/listing", http.Header{}, nil)
	if err != nil {
		return worktree.Listing{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, worktree.MaxListingBytes))
	if err != nil {
		return worktree.Listing{}, fmt.Errorf("read answer from %s: %w", c.base, err)
	}
	return worktree.DecodeListing(data)
}

// Pull streams a git bundle of the rig's work, which nothing has checked.
func (c *Client) Pull(ctx context.Context, id string, query schema.PullQuery) (io.ReadCloser, error) {
	return c.pull(ctx, worktreePath(id)+"/bundle", url.Values{"repository": {query.Repository}, "have": query.Have})
}

// PullLFS streams a tar archive of Git LFS objects, which nothing has checked.
func (c *Client) PullLFS(ctx context.Context, id string, query schema.LFSQuery) (io.ReadCloser, error) {
	return c.pull(ctx, worktreePath(id)+"/lfs", url.Values{"repository": {query.Repository}, "object": query.Objects})
}

func (c *Client) pull(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	response, err := c.send(ctx, http.MethodGet, path+"?"+query.Encode(), http.Header{}, nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
