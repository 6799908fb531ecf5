package certs

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
)

// Applicant is a host that has made its key and has no certificate yet.
type Applicant struct {
	// Request carries the host's name and public key, signed by the private one.
	Request []byte

	key       *ecdsa.PrivateKey
	authority string
}

// NewApplicant makes a key, to be certified by the authority with that fingerprint.
func NewApplicant(name, authority string) (*Applicant, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: name}}, key)
	return &Applicant{Request: request, key: key, authority: authority}, err
}

// ErrOtherFleet says that a server is no gateway of the expected authority.
var ErrOtherFleet = errors.New("it is not a gateway of the fleet that made the join token")

// ClientConfig accepts only a gateway of the applicant's authority.
func (a *Applicant) ClientConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		// Only the root's fingerprint is known, so the chain is verified here.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			if len(chain) != 2 || keyOf(chain[1]).Fingerprint() != a.authority || roleOf(chain[0]) != Gateway {
				return ErrOtherFleet
			}
			_, err := verify(chain[0], chain[1])
			return err
		},
	}
}

// Accept takes the certificate that came over a connection made with
// ClientConfig. The identity is kept at path, through every renewal.
func (a *Applicant) Accept(certificate []byte, from tls.ConnectionState, path string) (*Identity, error) {
	cert, err := assemble(a.key, certificate, from.PeerCertificates[1].Raw)
	if err != nil {
		return nil, fmt.Errorf("accept certificate: %w", err)
	}
	id, err := newIdentity(cert)
	if err != nil {
		return nil, fmt.Errorf("accept certificate: %w", err)
	}
	id.path = path
	return id, id.save(cert)
}

// ReadRequest takes from an Applicant's Request the name and the key, and
// nothing else that it may ask for.
func ReadRequest(der []byte) (Peer, error) {
	request, err := x509.ParseCertificateRequest(der)
	if err == nil {
		err = request.CheckSignature()
	}
	if err != nil {
		return Peer{}, fmt.Errorf("read certificate request: %w", err)
	}
	// A key has one fingerprint only as a certificate will encode it.
	key, err := x509.MarshalPKIXPublicKey(request.PublicKey)
	return Peer{Name: request.Subject.CommonName, Key: key}, errors.Join(err, checkName(request.Subject.CommonName))
}
