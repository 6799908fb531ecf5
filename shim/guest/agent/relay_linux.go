package agent

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/tunnel"
	"github.com/rigs/rigs/shim/wire"
)

// relay joins a call to a port on loopback.
func relay(ctx context.Context, port uint16, stream *wire.Stream) (wire.None, error) {
	conn, err := dialLoopback(ctx, port)
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, tunnel.Serve(ctx, stream, promptReader{conn})
}

// promptReader acknowledges what it reads at once. A server that keeps Nagle's
// algorithm, as Firefox does, would hold a second small answer back for 40 ms.
type promptReader struct{ *net.TCPConn }

func (c promptReader) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if raw, rawErr := c.SyscallConn(); rawErr == nil && n > 0 && n < len(p) {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	}
	return n, err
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
