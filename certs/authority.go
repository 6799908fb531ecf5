// Package certs issues the certificates with which gateways and shims prove
// themselves to each other, and those with which a shim serves HTTPS to guests.
package certs

import (
	"crypto"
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
	"time"
)

const (
	authorityYears = 10
	// clockSkew lets a host whose clock lags accept a new certificate.
	clockSkew = 24 * time.Hour
)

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

func newKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// newCertificate certifies a new key. With no issuer the key signs for itself.
func newCertificate(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := newKey()
	if err != nil {
		return tls.Certificate{}, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := sign(template, key.Public(), issuer)
	if err != nil {
		return tls.Certificate{}, err
	}
	return assemble(key, append([][]byte{der}, issuer.Certificate...)...)
}

func sign(template *x509.Certificate, key crypto.PublicKey, issuer *tls.Certificate) ([]byte, error) {
	template.NotBefore = time.Now().Add(-clockSkew)
	return x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key, issuer.PrivateKey)
}

// assemble pairs a key with its chain, leaf first.
func assemble(key crypto.PrivateKey, chain ...[]byte) (tls.Certificate, error) {
	leaf, err := x509.ParseCertificate(chain[0])
	return tls.Certificate{Certificate: chain, PrivateKey: key, Leaf: leaf}, err
}
