// Package broker lends a machine credentials that it never holds. It ends the
// machine's TLS to a secret's hosts, swaps a placeholder for the value on the
// way out, and masks the value on the way back.
package broker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/egressdns/allowlist"
)

// maxRetired values stay masked after they are replaced, as they may still work.
const maxRetired = 16

// Secret is one credential.
type Secret struct {
	// Placeholder is what the machine sends in place of Value.
	Placeholder string
	// Value is printable ASCII.
	Value  string
	Header string
	// Hosts are in the spelling of CanonicalHost.
	Hosts []string
}

type heldSecret struct {
	Secret
	hosts allowlist.List
}

// Broker is one machine's secrets at one moment. The zero Broker has none.
type Broker struct {
	secrets []heldSecret
	// masked holds the values in use, and then the retired ones.
	masked []string
	// authorities is oldest first, which running programs are likeliest to trust.
	authorities []*certs.SiteAuthority
	certified   []string
}

// CanonicalHost checks a host of a secret: `host` or `*.host`, on port 443
// unless it names another.
func CanonicalHost(text string) (string, error) {
	entry, err := allowlist.ParseEntry(text)
	if err != nil {
		return "", err
	}
	name, port, _ := strings.Cut(entry.String(), ":")
	switch {
	case name == "*" || strings.HasPrefix(name, "*.") && hasManyOwners(name[2:]):
		return "", errors.New("anyone can own a name under this wildcard; list the hosts, or one owner's domain, as in *.example.com")
	case port == "80":
		return "", errors.New("a secret is sent only over TLS, so not to port 80")
	}
	return strings.TrimSuffix(entry.String(), ":443"), nil
}

// hasManyOwners reports whether a domain's subdomains are handed out to the public.
func hasManyOwners(domain string) bool {
	suffix, _ := publicsuffix.PublicSuffix("any." + domain)
	return len(suffix) >= len(domain)
}

// With gives the broker that follows b, holding these secrets and no others.
func (b *Broker) With(secrets []Secret) (*Broker, error) {
	next := &Broker{authorities: slices.Clip(b.authorities), certified: slices.Clip(b.certified)}
	for _, secret := range secrets {
		var entries []string
		for _, host := range secret.Hosts {
			name, _, hasPort := strings.Cut(host, ":")
			if !hasPort {
				host += ":443"
			}
			entries = append(entries, host)
			if domain := strings.TrimPrefix(name, "*."); !slices.Contains(next.certified, domain) {
				next.certified = append(next.certified, domain)
			}
		}
		hosts, err := allowlist.Parse(entries, nil)
		if err != nil {
			return nil, fmt.Errorf("read a secret's hosts: %w", err)
		}
		next.secrets, next.masked = append(next.secrets, heldSecret{secret, hosts}), append(next.masked, secret.Value)
	}
	for _, value := range b.masked {
		if !slices.Contains(next.masked, value) && len(next.masked) < len(secrets)+maxRetired {
			next.masked = append(next.masked, value)
		}
	}
	if added := next.certified[len(b.certified):]; len(added) > 0 {
		authority, err := certs.NewSiteAuthority("Rigs credential broker", added...)
		if err != nil {
			return nil, err
		}
		next.authorities = append(next.authorities, authority)
	}
	return next, nil
}

// Authorities gives, as PEM, the certificates that the machine must trust. Each
// is good only for hosts that its secrets have had, so new hosts add one.
func (b *Broker) Authorities() (pem []byte) {
	for _, authority := range b.authorities {
		pem = append(pem, authority.PEM()...)
	}
	return pem
}

// Placeholders lists those of the secrets that may go to a host. With none, its
// traffic is not the broker's business.
func (b *Broker) Placeholders(name string, port uint16) (placeholders []string) {
	for _, secret := range b.secrets {
		if secret.hosts.Allows(name, port) {
			placeholders = append(placeholders, secret.Placeholder)
		}
	}
	return placeholders
}

// Usable reports whether list lets a machine reach any host of a secret.
func (b *Broker) Usable(placeholder string, list allowlist.List) bool {
	return slices.ContainsFunc(b.secrets, func(s heldSecret) bool { return s.Placeholder == placeholder && s.hosts.Overlaps(list) })
}

func (b *Broker) leaf(name string) (leaf *tls.Certificate, err error) {
	for _, authority := range b.authorities {
		if leaf, err = authority.Leaf(name); err == nil {
			break
		}
	}
	return leaf, err
}
