package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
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

// ErrExpired says that a saved identity went unrenewed for too long.
var ErrExpired = errors.New("its certificate has expired")

// Peer is whom a certificate names.
type Peer struct {
	Name string
	Key  PublicKey
}

// PeerOf gives the verified other end, or the zero Peer if there is none.
func PeerOf(state tls.ConnectionState) Peer {
	if len(state.VerifiedChains) == 0 {
		return Peer{}
	}
	return holderOf(state.VerifiedChains[0][0])
}

// Identity is one process's key and certificate, with the authority it trusts.
// A renewal keeps the key, and serves every handshake from then on.
type Identity struct {
	holder Peer
	root   *x509.Certificate
	roots  *x509.CertPool
	// An identity either has its issuer at hand, or is kept at a path.
	issuer *Authority
	path   string

	mu      sync.Mutex // guards the rest
	cert    *tls.Certificate
	unsaved bool
}

func newIdentity(cert tls.Certificate) (*Identity, error) {
	if len(cert.Certificate) != 2 || roleOf(cert.Leaf) == "" {
		return nil, errors.New("want a gateway's or shim's certificate followed by its authority's")
	}
	root, err := x509.ParseCertificate(cert.Certificate[1])
	if err != nil {
		return nil, err
	}
	roots, err := verify(cert.Leaf, root)
	if err != nil {
		return nil, err
	}
	return &Identity{holder: holderOf(cert.Leaf), root: root, roots: roots, cert: &cert}, nil
}

// verify checks that root vouches for leaf, and gives a pool that trusts root alone.
func verify(leaf, root *x509.Certificate) (*x509.CertPool, error) {
	if time.Now().After(leaf.NotAfter) {
		return nil, ErrExpired
	}
	roots := x509.NewCertPool()
	roots.AddCert(root)
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots})
	return roots, err
}

// LoadIdentity reads the identity that an Applicant left at path.
func LoadIdentity(path string) (*Identity, error) {
	cert, err := readBundle(path)
	if err != nil {
		return nil, fmt.Errorf("load identity: %w", err)
	}
	id, err := newIdentity(cert)
	if err != nil {
		return nil, fmt.Errorf("load identity %s: %w", path, err)
	}
	id.path = path
	return id, nil
}

func (id *Identity) save(cert tls.Certificate) error {
	if err := writeBundle(id.path, cert, os.Rename); err != nil {
		return fmt.Errorf("save identity: %w", err)
	}
	return nil
}

// Name returns the name that the identity was issued for.
func (id *Identity) Name() string { return id.holder.Name }

// Authority returns the fingerprint of the authority that the identity trusts.
func (id *Identity) Authority() string { return keyOf(id.root).Fingerprint() }

// Due reports whether the identity needs Renew.
func (id *Identity) Due() bool {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.issuer == nil && (id.unsaved || halfSpent(id.cert.Leaf))
}

func halfSpent(cert *x509.Certificate) bool {
	return time.Since(cert.NotBefore.Add(clockSkew)) >= time.Until(cert.NotAfter)
}

// Renew takes a new certificate for the same name and key. One that cannot be
// saved is used all the same, and the identity stays due.
func (id *Identity) Renew(certificate []byte) error {
	id.mu.Lock()
	defer id.mu.Unlock()
	if err := id.replaceLocked(certificate); err != nil {
		return err
	}
	err := id.save(*id.cert)
	id.unsaved = err != nil
	return err
}

func (id *Identity) replaceLocked(certificate []byte) error {
	cert, err := assemble(id.cert.PrivateKey, certificate, id.root.Raw)
	if err == nil {
		_, err = verify(cert.Leaf, id.root)
	}
	if err != nil {
		return fmt.Errorf("renew certificate: %w", err)
	}
	if holder := holderOf(cert.Leaf); holder.Name != id.holder.Name || !bytes.Equal(holder.Key, id.holder.Key) {
		return errors.New("renew certificate: it is for another name or key")
	}
	id.cert = &cert
	return nil
}

// present gives the certificate for a handshake.
func (id *Identity) present() (*tls.Certificate, error) {
	id.mu.Lock()
	defer id.mu.Unlock()
	if id.issuer == nil || !halfSpent(id.cert.Leaf) {
		return id.cert, nil
	}
	certificate, err := id.issuer.certify(roleOf(id.cert.Leaf), id.holder)
	if err == nil {
		err = id.replaceLocked(certificate)
	}
	return id.cert, err
}

// AnonymousConfig proves this identity to clients that prove nothing.
func (id *Identity) AnonymousConfig() *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return id.present() },
		SessionTicketsDisabled: true,
	}
}

// ServerConfig accepts only clients of this fleet that have the role peer.
func (id *Identity) ServerConfig(peer Role) *tls.Config {
	config := id.AnonymousConfig()
	config.ClientAuth, config.ClientCAs, config.VerifyConnection = tls.RequireAndVerifyClientCert, id.roots, expectPeer(peer, "")
	return config
}

// ClientConfig accepts only a server of this fleet that has the role peer and,
// unless name is empty, that name. The dialled address plays no part.
func (id *Identity) ClientConfig(peer Role, name string) *tls.Config {
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return id.present() },
		RootCAs:              id.roots,
		ServerName:           peer.serverName(),
		VerifyConnection:     expectPeer(peer, name),
	}
}

func expectPeer(role Role, name string) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		if len(state.VerifiedChains) == 0 {
			return errors.New("peer has no verified certificate")
		}
		if got := roleOf(state.VerifiedChains[0][0]); got != role {
			return fmt.Errorf("peer's certificate has the role %q, want %q", got, role)
		}
		if got := PeerOf(state).Name; name != "" && got != name {
			return fmt.Errorf("peer is %s %q, want %q", role, got, name)
		}
		return nil
	}
}

func keyOf(cert *x509.Certificate) PublicKey { return cert.RawSubjectPublicKeyInfo }

func holderOf(cert *x509.Certificate) Peer {
	return Peer{Name: cert.Subject.CommonName, Key: keyOf(cert)}
}

func roleOf(cert *x509.Certificate) Role {
	if units := cert.Subject.OrganizationalUnit; len(units) == 1 {
		return Role(units[0])
	}
	return ""
}
