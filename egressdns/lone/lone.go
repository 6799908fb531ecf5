// Package lone lets a server that wants a listener serve one connection.
package lone

import (
	"net"
	"sync"
)

type listener struct {
	address net.Addr
	next    chan net.Conn
}

type watchedConn struct {
	net.Conn
	close func() error
}

func (c *watchedConn) Close() error { return c.close() }

// Listen gives a listener that accepts conn, and fails once that has been closed.
func Listen(conn net.Conn) net.Listener {
	l := listener{address: conn.LocalAddr(), next: make(chan net.Conn, 1)}
	l.next <- &watchedConn{conn, sync.OnceValue(func() error {
		defer close(l.next)
		return conn.Close()
	})}
	return l
}

func (l listener) Accept() (net.Conn, error) {
	if conn, ok := <-l.next; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l listener) Addr() net.Addr { return l.address }
func (l listener) Close() error   { return nil }
