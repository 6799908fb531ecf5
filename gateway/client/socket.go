package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/view"
)

// minRenewal keeps renewals apart when a link cannot outlast its token.
const minRenewal = 250 * time.Millisecond

// socket is an open lane, which renews its link for as long as it lasts.
type socket struct {
	ctx  context.Context
	stop context.CancelFunc
	conn *websocket.Conn
}

// dial opens a route under /rig. options is empty, or more of the query.
func (c *Client) dial(ctx context.Context, route, id string, request schema.LinkRequest, options string) (*socket, error) {
	link, err := c.Link(ctx, id, request)
	if err != nil {
		return nil, err
	}
	address := fmt.Sprintf("%s/rig/%s/%s?%s%s", c.base, route, url.PathEscape(id), link.Query, options)
	conn, response, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: c.http}) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		if response != nil && response.StatusCode != http.StatusSwitchingProtocols {
			return nil, c.problem(response)
		}
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err // The URL is a credential.
		}
		return nil, fmt.Errorf("open %s: %w", route, err)
	}
	conn.SetReadLimit(view.MaxFrameBytes)
	s := &socket{conn: conn}
	s.ctx, s.stop = context.WithCancel(ctx)
	go s.renew(link.ExpiresAt, func() (schema.Link, error) { return c.Link(s.ctx, id, request) })
	return s, nil
}

func (s *socket) renew(expires time.Time, mint func() (schema.Link, error)) {
	for {
		select {
		case <-time.After(max(minRenewal, time.Until(expires)/2)):
		case <-s.ctx.Done():
			return
		}
		if link, err := mint(); err == nil {
			if expires = link.ExpiresAt; s.send(schema.StreamRenew{Type: schema.StreamTypeRenew, Query: link.Query}) != nil {
				return
			}
		}
	}
}

func (s *socket) send(message any) error {
	data, err := encode(message)
	if err != nil {
		return err
	}
	if err := s.conn.Write(s.ctx, websocket.MessageText, data); err != nil {
		return fmt.Errorf("write to socket: %w", err)
	}
	return nil
}

// Close hangs up.
func (s *socket) Close() error {
	defer s.stop()
	return s.conn.CloseNow()
}
