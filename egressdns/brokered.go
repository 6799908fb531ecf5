package egressdns

import (
	"bytes"
	"io"
	"net"

	"github.com/rigs/rigs/egressdns/broker"
)

// carryBrokered hands the broker a connection whose hello has been read.
func (p *proxy) carryBrokered(hello []byte) error {
	tunnel := &broker.Tunnel{
		Name: p.name, Port: p.port, Broker: p.policy.currentBroker, Roots: p.guard.roots, BufferSize: p.chunkSize() / 4,
		Dial: func() (net.Conn, error) {
			p.policy.hangUps.Reserve()
			upstream, detach, err := p.connect(p.guard.tunnel)
			if err != nil {
				p.record(err)
				return nil, err
			}
			return detachingConn{upstream, detach}, nil
		},
		Refused: func(reason string) { p.record(&refusal{reason: reason}) },
	}
	err := tunnel.Serve(p.ctx, rewoundConn{p.guest, io.MultiReader(bytes.NewReader(hello), p.guest)})
	p.linger()
	return err
}

// detachingConn leaves nothing behind in a session that outlasts it.
type detachingConn struct {
	net.Conn
	detach func() bool
}

func (c detachingConn) Close() error {
	c.detach()
	return c.Conn.Close()
}

// rewoundConn is a guest's connection read from its start. Closing it ends only
// the gate's half, and leaves the rest to the proxy.
type rewoundConn struct {
	guestStream
	reader io.Reader
}

func (c rewoundConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (c rewoundConn) Close() error               { return c.CloseWrite() }
