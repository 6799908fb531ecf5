package local

import (
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/rigs/rigs/gateway/client"
)

// Front is where and how a gateway meets its clients.
type Front struct {
	Address string
	// PublicURL is where clients reach it. Empty means Address.
	PublicURL       string
	TLSCert, TLSKey string
}

// Listen opens the address, unless tokens would cross a network in the clear.
func (f Front) Listen() (net.Listener, error) {
	if (f.TLSCert == "") != (f.TLSKey == "") {
		return nil, errors.New("--tls-cert and --tls-key must be given together")
	}
	encrypted := f.TLSCert != ""
	if f.PublicURL != "" {
		public, err := client.ParseURL(f.PublicURL)
		if err != nil {
			return nil, fmt.Errorf("--public-url: %w", err)
		}
		encrypted = encrypted || public.Scheme == "https"
	}
	address, err := net.ResolveTCPAddr("tcp", f.Address)
	if err != nil {
		return nil, fmt.Errorf("--listen must be HOST:PORT: %w", err)
	}
	if !address.IP.IsLoopback() && !encrypted {
		return nil, fmt.Errorf("--listen %s would take tokens over plain HTTP from other machines; add --tls-cert and --tls-key, or an https --public-url if a proxy in front ends TLS", f.Address)
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// URL is where clients on this machine reach the listener.
func (f Front) URL(listener net.Listener) string {
	if f.TLSCert != "" && f.PublicURL != "" {
		return f.PublicURL // The certificate is for that name.
	}
	return f.directURL(listener)
}

func (f Front) directURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	direct := url.URL{Scheme: "http", Host: address.String()}
	if f.TLSCert != "" {
		direct.Scheme = "https"
	}
	return direct.String()
}
