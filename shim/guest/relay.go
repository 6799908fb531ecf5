package guest

import (
	"context"
	"io"
	"net"
	"time"
)

// Dial connects to a port on the guest's loopback, over IPv4 or else IPv6. ctx
// bounds only the connecting.
func (c *Client) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	near, far := net.Pipe()
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		_, err := call(life, c, RelayMethod, port, flow{wait: forever, sink: writeTo(far), source: readFrom(far)})
		end(err)
		_ = far.Close()
	}()
	// A relay must not outlive its client just because nobody is reading it.
	unwatch := context.AfterFunc(c.life, func() { _ = far.Close() })
	context.AfterFunc(life, func() { unwatch() })

	conn := &relayConn{Conn: near, end: end}
	stop := context.AfterFunc(ctx, func() { end(context.Cause(ctx)); _ = near.Close() })
	_, err := io.ReadFull(near, make([]byte, 1))
	if !stop() || err != nil {
		<-life.Done()
		return nil, context.Cause(life)
	}
	return conn, nil
}

type relayConn struct {
	net.Conn
	end context.CancelCauseFunc
}

// Close lets what was written reach the guest, which then ends the call.
func (r *relayConn) Close() error {
	time.AfterFunc(patience, func() { r.end(net.ErrClosed) })
	return r.Conn.Close()
}
