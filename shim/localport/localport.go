// Package localport listens on this machine for connections to a rig's port.
package localport

import (
	"errors"
	"net"
	"net/netip"
	"syscall"

	"github.com/rigs/rigs/shim/pace"
)

const (
	// firstUserPort keeps a guest from posing as one of the host's own services.
	firstUserPort = 1024
)

// Listener is one port of this machine, on one address or two.
type Listener []*net.TCPListener

// Loopback listens on a port of 127.0.0.1, and of ::1 where there is one, so that
// localhost cannot lead to two servers. Port 0 is any free one.
func Loopback(port uint16) (Listener, error) {
	for {
		v4, err := listen("tcp4", netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
		if err != nil {
			return nil, err
		}
		v6, err := listen("tcp6", netip.IPv6Loopback(), Listener{v4}.Port())
		if err == nil {
			return Listener{v4, v6}, nil
		} else if !errors.Is(err, syscall.EADDRINUSE) {
			return Listener{v4}, nil
		}
		if _ = v4.Close(); port != 0 {
			return nil, err
		}
	}
}

// Prefer is Loopback on a guest's port if that is free, or else on any.
func Prefer(port uint16) (Listener, error) {
	if port >= firstUserPort {
		if listener, err := Loopback(port); err == nil {
			return listener, nil
		}
	}
	return Loopback(0)
}

// LAN listens on any free port of every IPv4 address.
func LAN() (Listener, error) {
	listener, err := listen("tcp4", netip.IPv4Unspecified(), 0)
	if err != nil {
		return nil, err
	}
	return Listener{listener}, nil
}

func listen(network string, address netip.Addr, port uint16) (*net.TCPListener, error) {
	return net.ListenTCP(network, net.TCPAddrFromAddrPort(netip.AddrPortFrom(address, port)))
}

// Port is zero for a nil Listener.
func (l Listener) Port() uint16 {
	if l == nil {
		return 0
	}
	return l[0].Addr().(*net.TCPAddr).AddrPort().Port()
}

// Accept starts giving connections to serve, each on a goroutine of its own,
// until Close. It turns away peers that the listener is not for.
func (l Listener) Accept(serve func(*net.TCPConn)) {
	for _, listener := range l {
		users := openUsers()
		go func() {
			defer users.close()
			for {
				conn, err := pace.Accept(listener.AcceptTCP)
				switch {
				case err != nil:
					return
				case admits(listener, users, conn):
					go serve(conn)
				default:
					Refuse(conn)
				}
			}
		}()
	}
}

// admits keeps a loopback port to this user, and any other to the local network.
func admits(listener *net.TCPListener, users users, conn *net.TCPConn) bool {
	if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return users.isOwn(conn)
	}
	peer := conn.RemoteAddr().(*net.TCPAddr).IP
	return peer.IsLoopback() || peer.IsPrivate() || peer.IsLinkLocalUnicast()
}

// Refuse resets a connection that leads nowhere.
func Refuse(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}

// Close takes no more connections, and leaves those that are open.
func (l Listener) Close() {
	for _, listener := range l {
		_ = listener.Close()
	}
}
