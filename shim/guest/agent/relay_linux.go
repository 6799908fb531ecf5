package agent

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"github.com/rigs/rigs/shim/tunnel"
	"github.com/rigs/rigs/shim/wire"
)

// relay joins a call to a port on loopback.
func relay(ctx context.Context, port uint16, stream *wire.Stream) (wire.None, error) {
	conn, err := dialLoopback(ctx, port)
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, tunnel.Serve(ctx, stream, conn)
}

func dialLoopback(ctx context.Context, port uint16) (conn *net.TCPConn, err error) {
	dialer := net.Dialer{KeepAlive: -1}
	for _, address := range []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()} {
		if conn, err = dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(address, port)); err == nil {
			return conn, nil
		}
	}
	return nil, fmt.Errorf("nothing accepts connections on port %d: %w", port, err)
}
