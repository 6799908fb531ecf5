package certs

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"time"

	"golang.org/x/crypto/hkdf"
)

// DefaultLife is how long a gateway's or a shim's certificate lasts.
const DefaultLife = 30 * 24 * time.Hour

var (
	namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)
	// noExpiry is the date that RFC 5280 sets aside for this.
	noExpiry = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
)

// PublicKey is a key as a certificate encodes it.
type PublicKey []byte

// Fingerprint names the key.
func (k PublicKey) Fingerprint() string {
	sum := sha256.Sum256(k)
	return hex.EncodeToString(sum[:])
}

// Authority is a fleet's certificate authority.
type Authority struct {
	root tls.Certificate
	life time.Duration
}

// DeriveAuthority gives every holder of a secret the same authority, so that
// gateways need no stored key. Its certificates last for life, or DefaultLife.
func DeriveAuthority(secret []byte, life time.Duration) (*Authority, error) {
	_, key, err := ed25519.GenerateKey(hkdf.New(sha256.New, secret, nil, []byte("rigs/1 fleet authority")))
	if err != nil {
		return nil, fmt.Errorf("derive certificate authority: %w", err)
	}
	template := rootTemplate("Rigs fleet CA")
	template.SerialNumber, template.NotBefore, template.NotAfter = big.NewInt(1), time.Unix(0, 0), noExpiry
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("derive certificate authority: %w", err)
	}
	root, err := assemble(key, der)
	return &Authority{root: root, life: cmp.Or(life, DefaultLife)}, err
}

// Fingerprint is what a joining host knows its fleet by.
func (a *Authority) Fingerprint() string { return keyOf(a.root.Leaf).Fingerprint() }

// Life is how long the authority's certificates last.
func (a *Authority) Life() time.Duration { return a.life }

// Issue makes an identity for this process, which renews itself.
func (a *Authority) Issue(role Role, name string) (*Identity, error) {
	template, err := a.template(role, name)
	if err != nil {
		return nil, err
	}
	cert, err := newCertificate(template, &a.root)
	if err != nil {
		return nil, fmt.Errorf("issue certificate: %w", err)
	}
	id, err := newIdentity(cert)
	if err != nil {
		return nil, fmt.Errorf("issue certificate: %w", err)
	}
	id.issuer = a
	return id, nil
}

// CertifyHost signs a shim's certificate for a key that is kept elsewhere.
func (a *Authority) CertifyHost(host Peer) ([]byte, error) { return a.certify(Shim, host) }

func (a *Authority) certify(role Role, holder Peer) ([]byte, error) {
	template, err := a.template(role, holder.Name)
	if err != nil {
		return nil, err
	}
	key, err := x509.ParsePKIXPublicKey(holder.Key)
	if err != nil {
		return nil, fmt.Errorf("issue certificate: %w", err)
	}
	return sign(template, key, &a.root)
}

func (a *Authority) template(role Role, name string) (*x509.Certificate, error) {
	if role != Gateway && role != Shim {
		return nil, fmt.Errorf("issue certificate: role %q is neither %q nor %q", role, Gateway, Shim)
	}
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: name, OrganizationalUnit: []string{string(role)}},
		DNSNames:    []string{role.serverName()},
		NotAfter:    time.Now().Add(a.life),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, checkName(name)
}

func checkName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("the name %.64q must be 1 to 253 letters, digits, dots, hyphens or underscores, and start with a letter or digit", name)
	}
	return nil
}
