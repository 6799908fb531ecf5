// Package gateway assembles the stateless front of Rigs: the public API, and
// the listener for shims' reports. Everything that it knows is in Redis.
package gateway

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/gateway/api"
	"github.com/rigs/rigs/gateway/archive"
	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/live"
	"github.com/rigs/rigs/gateway/preview"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/gateway/tools"
	"github.com/rigs/rigs/gateway/vault"
	"github.com/rigs/rigs/gateway/webhook"
	"github.com/rigs/rigs/gateway/workspace"
	"github.com/rigs/rigs/shim/bucket"
)

// Config is what a gateway needs to run.
type Config struct {
	// RedisURL is a redis://, rediss:// or unix:// URL.
	RedisURL string
	// RedisAuthorities, if any, are trusted for it in place of the system's.
	RedisAuthorities []*x509.Certificate
	// Egress guards the connections to webhooks.
	Egress egressdns.Config
	// ShutdownGrace bounds a stop. Zero means a short one with no notice.
	ShutdownGrace time.Duration
	// Archive, if set, takes each rig that has been over for ArchiveAfter.
	Archive      bucket.Bucket
	ArchiveAfter time.Duration
	// Secret is shared by all gateways, and at least 32 bytes. Links, audit
	// hashes, idempotency and the fleet's authority each use a subkey of it.
	Secret []byte
	// OperatorToken creates and deletes workspaces. It is at least 16 bytes.
	OperatorToken string
	// CertLife is how long the link's certificates last. Zero means certs.DefaultLife.
	CertLife time.Duration
	// Listener takes the public HTTP, and LinkListener the shims' reports.
	Listener, LinkListener net.Listener
	// PublicURL is where clients reach the gateway. Empty means the listener's address.
	PublicURL string
	// PreviewDomain is the parent of preview links' host names.
	PreviewDomain string
	// TLSCert and TLSKey name PEM files. With them Listener serves HTTPS.
	TLSCert, TLSKey string
	// ContainersForAll lets every workspace use a host's containers without the
	// operator's grant, as suits a machine that is one person's.
	ContainersForAll bool
	// Serving, if set, is called once the configuration has proved good.
	Serving func()
}

// Run serves until ctx ends, then stops gracefully and closes both listeners.
// It closes no rig.
func Run(ctx context.Context, config Config) error {
	defer config.Listener.Close()
	defer config.LinkListener.Close()
	listener, err := config.publicListener()
	if err != nil {
		return err
	}
	// Redis has its own short time-outs, and a stop during start-up is no failure.
	db, err := store.Open(context.WithoutCancel(ctx), config.RedisURL, config.RedisAuthorities...)
	if err != nil {
		return err
	}
	defer db.Close()
	if config.Archive != nil {
		db.Archive = archive.New(config.Archive)
	}
	server, err := config.assemble(db)
	if err != nil {
		return err
	}
	defer server.Fleet.Disconnect()
	if config.Serving != nil {
		config.Serving()
	}

	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return server.Serve(ctx, listener) })
	tasks.Go(func() error { return server.Fleet.Serve(ctx, config.LinkListener) })
	tasks.Go(func() error {
		server.Fleet.KeepLeases(ctx)
		return nil
	})
	tasks.Go(func() error {
		db.KeepArchive(ctx, config.ArchiveAfter)
		return nil
	})
	tasks.Go(func() error {
		server.Fleet.SweepSnapshots(ctx)
		return nil
	})
	tasks.Go(func() error {
		server.Webhooks.Dispatch(ctx)
		return nil
	})
	return tasks.Wait()
}

func (c Config) assemble(db *store.Store) (*api.Server, error) {
	public, err := c.publicURL()
	if err != nil {
		return nil, err
	}
	keys, err := auth.DeriveKeys(c.Secret)
	if err != nil {
		return nil, err
	}
	authenticator, err := auth.New(db, keys, c.OperatorToken)
	if err != nil {
		return nil, err
	}
	authority, err := certs.DeriveAuthority(c.Secret, c.CertLife)
	if err != nil {
		return nil, err
	}
	hosts, err := fleet.New(db, authority, c.ContainersForAll)
	if err != nil {
		return nil, err
	}
	hosts.Vault = &vault.Vault{Store: db, Keys: keys}
	hosts.Disks = c.Archive
	service, err := rigs.New(db, authenticator, hosts)
	if err != nil {
		return nil, err
	}
	previews, err := preview.New(db, authenticator, hosts, service, public, c.PreviewDomain)
	if err != nil {
		return nil, err
	}
	toolbox, err := tools.New(db, authenticator, service)
	if err != nil {
		return nil, err
	}
	return &api.Server{
		Previews: previews, Tools: toolbox, ShutdownGrace: c.ShutdownGrace,
		Webhooks: webhook.New(db, keys, egressdns.NewGuard(c.Egress), public),
		Store:    db, Auth: authenticator, Fleet: hosts, Rigs: service, PublicURL: public,
		Workspaces: &workspace.Service{Store: db, Fleet: hosts, Auth: authenticator, Rigs: service},
		Lanes:      &live.Lanes{Auth: authenticator, Rigs: service, Fleet: hosts},
	}, nil
}

func (c Config) publicListener() (net.Listener, error) {
	if c.TLSCert == "" && c.TLSKey == "" {
		return c.Listener, nil
	}
	if c.TLSCert == "" || c.TLSKey == "" {
		return nil, errors.New("HTTPS needs both a certificate and its key")
	}
	present, err := certs.FromFiles(c.TLSCert, c.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("load TLS certificate: %w", err)
	}
	return tls.NewListener(c.Listener, &tls.Config{GetCertificate: present, NextProtos: []string{"http/1.1"}}), nil
}

// publicURL has no Host for a listener on every address, which has no one name.
func (c Config) publicURL() (url.URL, error) {
	if c.PublicURL != "" {
		public, err := url.Parse(strings.TrimSpace(c.PublicURL))
		if err != nil || public.Scheme != "http" && public.Scheme != "https" || public.Host == "" || public.User != nil || public.RawQuery+public.Fragment != "" {
			return url.URL{}, errors.New("the public URL must read like https://rigs.example.com, with no credentials or query")
		}
		return *public, nil
	}
	public := url.URL{Scheme: "http"}
	if c.TLSCert != "" {
		public.Scheme = "https"
	}
	if address, ok := c.Listener.Addr().(*net.TCPAddr); ok && !address.IP.IsUnspecified() {
		public.Host = address.String()
	}
	return public, nil
}
