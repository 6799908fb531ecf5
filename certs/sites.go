package certs

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

const cachedLeaves = 256

var everyAddress = []*net.IPNet{
	{IP: make(net.IP, net.IPv4len), Mask: make(net.IPMask, net.IPv4len)},
	{IP: make(net.IP, net.IPv6len), Mask: make(net.IPMask, net.IPv6len)},
}

// SiteAuthority certifies HTTPS servers. Its own certificate limits it to some
// domains and their subdomains, so whoever trusts it trusts it for no other.
type SiteAuthority struct {
	root   tls.Certificate
	leaves *lru.Cache[string, *tls.Certificate]
}

// NewSiteAuthority makes an authority whose key is never written anywhere.
func NewSiteAuthority(title string, domains ...string) (*SiteAuthority, error) {
	root, err := newCertificate(siteTemplate(title, domains), nil)
	if err != nil {
		return nil, fmt.Errorf("create certificate authority: %w", err)
	}
	return newSiteAuthority(root)
}

// OpenSiteAuthority loads the authority kept at path, creating it on first use.
func OpenSiteAuthority(path, title string, domains ...string) (*SiteAuthority, error) {
	root, err := openRoot(path, siteTemplate(title, domains))
	if err != nil {
		return nil, err
	}
	return newSiteAuthority(root)
}

func siteTemplate(title string, domains []string) *x509.Certificate {
	template := rootTemplate(title)
	template.PermittedDNSDomainsCritical = true
	template.PermittedDNSDomains = domains
	template.ExcludedIPRanges = everyAddress
	return template
}

func newSiteAuthority(root tls.Certificate) (*SiteAuthority, error) {
	if len(root.Leaf.PermittedDNSDomains) == 0 {
		return nil, errors.New("the certificate authority is limited to no domain")
	}
	leaves, err := lru.New[string, *tls.Certificate](cachedLeaves)
	return &SiteAuthority{root: root, leaves: leaves}, err
}

// PEM returns the authority's certificate, without its key.
func (a *SiteAuthority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Leaf.Raw})
}

// Leaf returns a server's certificate for one host name.
func (a *SiteAuthority) Leaf(name string) (*tls.Certificate, error) {
	name = strings.ToLower(name)
	if leaf, ok := a.leaves.Get(name); ok {
		return leaf, nil
	}
	covers := func(domain string) bool { return strings.HasSuffix("."+name, "."+domain) }
	if domains := a.root.Leaf.PermittedDNSDomains; !namePattern.MatchString(name) || !slices.ContainsFunc(domains, covers) {
		return nil, fmt.Errorf("issue certificate: %q is not a host name under %s", name, strings.Join(domains, " or "))
	}
	leaf, err := newCertificate(&x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Rigs"}},
		DNSNames:              []string{name},
		NotAfter:              a.root.Leaf.NotAfter,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}, &a.root)
	if err != nil {
		return nil, fmt.Errorf("issue certificate: %w", err)
	}
	a.leaves.Add(name, &leaf)
	return &leaf, nil
}
