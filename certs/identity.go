package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// Role says what the holder of a certificate is.
type Role string

// The roles in a fleet.
const (
	Gateway Role = "gateway"
	Shim    Role = "shim"
)

// serverName stands in for the dialled address, which proves nothing in a
// fleet whose hosts come and go.
func (r Role) serverName() string { return string(r) + ".rigs.invalid" }

// Identity is one process's key and certificate, with the authority it trusts.
type Identity struct {
	cert  tls.Certificate
	roots *x509.CertPool
}

func newIdentity(cert tls.Certificate) (*Identity, error) {
	if len(cert.Certificate) != 2 || roleOf(cert.Leaf) == "" {
		return nil, errors.New("want a gateway's or shim's certificate followed by its authority's")
	}
	root, err := x509.ParseCertificate(cert.Certificate[1])
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(root)
	if _, err := cert.Leaf.Verify(x509.VerifyOptions{Roots: roots}); err != nil {
		return nil, err
	}
	return &Identity{cert: cert, roots: roots}, nil
}

// LoadIdentity reads a file written by Save.
func LoadIdentity(path string) (*Identity, error) {
	cert, err := readBundle(path)
	if err != nil {
		return nil, fmt.Errorf("load identity: %w", err)
	}
	id, err := newIdentity(cert)
	if err != nil {
		return nil, fmt.Errorf("load identity %s: %w", path, err)
	}
	return id, nil
}

// Save writes the key, its certificate and the authority's certificate to one
// PEM file that only its owner can read.
func (id *Identity) Save(path string) error {
	if err := writeBundle(path, id.cert, os.Rename); err != nil {
		return fmt.Errorf("save identity: %w", err)
	}
	return nil
}

// Role returns the role that the identity was issued for.
func (id *Identity) Role() Role { return roleOf(id.cert.Leaf) }

// Name returns the name that the identity was issued for.
func (id *Identity) Name() string { return id.cert.Leaf.Subject.CommonName }

// ServerConfig accepts only clients of this fleet that have the role peer.
func (id *Identity) ServerConfig(peer Role) *tls.Config {
	return &tls.Config{
		MinVersion:       tls.VersionTLS13,
		Certificates:     []tls.Certificate{id.cert},
		ClientAuth:       tls.RequireAndVerifyClientCert,
		ClientCAs:        id.roots,
		VerifyConnection: expectPeer(peer, ""),
	}
}

// ClientConfig accepts only a server of this fleet that has the role peer and,
// unless name is empty, that name. The dialled address plays no part.
func (id *Identity) ClientConfig(peer Role, name string) *tls.Config {
	return &tls.Config{
		MinVersion:       tls.VersionTLS13,
		Certificates:     []tls.Certificate{id.cert},
		RootCAs:          id.roots,
		ServerName:       peer.serverName(),
		VerifyConnection: expectPeer(peer, name),
	}
}

// PeerName returns the verified name of the other end, or "" if it has none.
func PeerName(state tls.ConnectionState) string {
	if len(state.VerifiedChains) == 0 {
		return ""
	}
	return state.VerifiedChains[0][0].Subject.CommonName
}

func expectPeer(role Role, name string) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		if len(state.VerifiedChains) == 0 {
			return errors.New("peer has no verified certificate")
		}
		if got := roleOf(state.VerifiedChains[0][0]); got != role {
			return fmt.Errorf("peer's certificate has the role %q, want %q", got, role)
		}
		if got := PeerName(state); name != "" && got != name {
			return fmt.Errorf("peer is %s %q, want %q", role, got, name)
		}
		return nil
	}
}

func roleOf(cert *x509.Certificate) Role {
	if units := cert.Subject.OrganizationalUnit; len(units) == 1 {
		return Role(units[0])
	}
	return ""
}
