// Package certs issues the certificates with which gateways and shims prove
// themselves to each other, and those with which a shim serves HTTPS to guests.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const (
	authorityFile  = "fleet-ca.pem"
	authorityYears = 10
	// clockSkew lets a host whose clock lags accept a new certificate.
	clockSkew = 24 * time.Hour
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)

// Authority is a fleet's certificate authority.
type Authority struct {
	root tls.Certificate
}

// OpenAuthority loads the authority kept in dir, creating it on first use.
// Processes that race to create it all end up with the same one.
func OpenAuthority(dir string) (*Authority, error) {
	root, err := openRoot(filepath.Join(dir, authorityFile), rootTemplate("Rigs fleet CA"))
	if err != nil {
		return nil, err
	}
	return &Authority{root: root}, nil
}

func rootTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotAfter:              time.Now().AddDate(authorityYears, 0, 0),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
}

func openRoot(path string, template *x509.Certificate) (tls.Certificate, error) {
	root, err := readBundle(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := createRoot(path, template); err != nil {
			return root, fmt.Errorf("create certificate authority: %w", err)
		}
		root, err = readBundle(path)
	}
	if err != nil {
		return root, fmt.Errorf("open certificate authority: %w", err)
	}
	if !root.Leaf.IsCA {
		return root, fmt.Errorf("open certificate authority: %s holds an identity, not an authority", path)
	}
	return root, nil
}

func createRoot(path string, template *x509.Certificate) error {
	root, err := newCertificate(template, nil)
	if err != nil {
		return err
	}
	// Unlike a rename, a link never replaces what another process just made.
	if err := writeBundle(path, root, os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(filepath.Dir(path), dirMode)
}

// Issue makes a new key and a certificate that lasts as long as the authority.
func (a *Authority) Issue(role Role, name string) (*Identity, error) {
	if role != Gateway && role != Shim {
		return nil, fmt.Errorf("issue certificate: role %q is neither %q nor %q", role, Gateway, Shim)
	}
	if !namePattern.MatchString(name) {
		return nil, fmt.Errorf("issue certificate: name %q must be 1 to 253 letters, digits, dots, hyphens or underscores, and start with a letter or digit", name)
	}
	cert, err := newCertificate(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name, OrganizationalUnit: []string{string(role)}},
		DNSNames:    []string{role.serverName()},
		NotAfter:    a.root.Leaf.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &a.root)
	if err != nil {
		return nil, fmt.Errorf("issue certificate: %w", err)
	}
	return newIdentity(cert)
}

// newCertificate certifies a new key. With no issuer the key signs for itself.
func newCertificate(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: key, Leaf: leaf}, err
}
