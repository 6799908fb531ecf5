package guest

import (
	"context"
	"io"

	"github.com/rigs/rigs/shim/tunnel"
	"github.com/rigs/rigs/shim/wire"
)

// Dial connects to a port on the guest's loopback, over IPv4 or else IPv6. ctx
// bounds only the connecting.
func (c *Client) Dial(ctx context.Context, port uint16) (*tunnel.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	conn, err := tunnel.Dial(ctx, func(ctx context.Context, input io.Reader, sink wire.Sink) error {
		_, err := call(ctx, c, RelayMethod, port, flow{wait: forever, sink: sink, source: readFrom(input)})
		return err
	})
	if err != nil {
		return nil, err
	}
	// A relay must not outlive its client just because nobody is reading it.
	unwatch := context.AfterFunc(c.life, conn.Abort)
	context.AfterFunc(conn.Context(), func() { unwatch() })
	return conn, nil
}
