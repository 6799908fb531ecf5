package egressdns

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"github.com/rigs/rigs/egressdns/allowlist"
)

// maxHelloSize counts record headers too. Real hellos are a few kilobytes.
const maxHelloSize = 20 << 10

var errHelloSeen = errors.New("ClientHello seen")

func (p *proxy) carryTLS() error {
	_ = p.guest.SetReadDeadline(time.Now().Add(greetingTimeout))
	hello, err := readHello(p.guest, p.name)
	if err != nil {
		return ignoreEOF(err)
	}
	_ = p.guest.SetReadDeadline(time.Time{})
	if len(p.placeholders) > 0 {
		return p.carryBrokered(hello)
	}
	if err := p.dial(p.guard.tunnel); err != nil {
		return err
	}
	if _, err := p.upstream.Write(hello); err != nil {
		return err
	}
	return p.carryBytes()
}

// readHello reads a ClientHello that asks for name, and returns every byte
// that it took from src.
func readHello(src io.Reader, name string) ([]byte, error) {
	var seen bytes.Buffer
	var serverName string
	err := tls.Server(muteConn{reader: io.TeeReader(io.LimitReader(src, maxHelloSize), &seen)}, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			serverName = hello.ServerName
			return nil, errHelloSeen
		},
	}).Handshake()
	switch {
	case seen.Len() == 0:
		return nil, err
	case !errors.Is(err, errHelloSeen):
		return nil, &refusal{reason: "port 443 and a secret's hosts carry only TLS, starting with a valid ClientHello"}
	case serverName == "":
		return nil, &refusal{reason: "the TLS handshake names no server (SNI)"}
	case !sameName(serverName, name):
		return nil, &refusal{name: serverName, reason: "the TLS server name (SNI) differs from the name dialled, " + name}
	}
	return seen.Bytes(), nil
}

func sameName(claimed, name string) bool {
	canonical, err := allowlist.CanonicalName(claimed)
	return err == nil && canonical == name
}

// muteConn lets crypto/tls parse a handshake without taking part in it.
type muteConn struct {
	net.Conn
	reader io.Reader
}

func (c muteConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (muteConn) Write(p []byte) (int, error)  { return len(p), nil }
