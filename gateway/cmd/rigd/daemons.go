package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/rigs/rigs/gateway"
	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/local"
	"github.com/rigs/rigs/shim"
)

type frontFlags struct {
	Address   string `name:"listen" default:"127.0.0.1:7900" help:"Where the API listens. Port 0 picks a free one."`
	PublicURL string `placeholder:"URL" help:"Where clients reach the API, if not at --listen."`
	TLSCert   string `name:"tls-cert" type:"path" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate."`
	TLSKey    string `name:"tls-key" type:"path" placeholder:"FILE" help:"The certificate's key."`
}

type previewFlags struct {
	PreviewDomain string `placeholder:"DOMAIN" help:"Serve preview links at *.DOMAIN. By default, localhost for a gateway that is reached on loopback."`
}

// announce prints a daemon's only line on standard output, for scripts to wait on.
func announce(g *cli.Globals, addresses map[string]string, line string) {
	if err := g.Print(addresses, line); err != nil {
		cli.Note("rig: %v", err)
	}
}

type upCmd struct {
	archiverFlags
	frontFlags
	previewFlags
	Redis string `placeholder:"URL" help:"Use this Redis, and start none."`
	redisFlags
	opsFlags
	hostFlags
}

func (c *upCmd) Run(ctx context.Context, g *cli.Globals) error {
	options, err := c.options(g)
	if err != nil {
		return err
	}
	if options.Archive, err = c.openArchive(ctx); err != nil {
		return err
	}
	authorities, err := c.redisAuthorities()
	if err := errors.Join(err, c.monitor()); err != nil {
		return err
	}
	return local.Up(ctx, local.Config{
		RedisAuthorities: authorities,
		ArchiveAfter:     c.ArchiveAfter.Duration(),
		Shim:             options,
		Front:            local.Front(c.frontFlags),
		RedisURL:         c.Redis,
		PreviewDomain:    c.PreviewDomain,
		Progress:         c.step,
		Serving: func(credentials client.Credentials, console string) {
			path := client.CredentialsPath(options.DataDir)
			announce(g, map[string]string{"url": credentials.URL, "credentials": path, "console": console},
				fmt.Sprintf("Rigs is serving at %s (tokens are in %s). Sign in at %s", credentials.URL, path, console))
		},
	})
}

type gatewayCmd struct {
	archiverFlags
	frontFlags
	previewFlags
	Redis         string      `required:"" placeholder:"URL" help:"A redis://, rediss:// or unix:// URL."`
	CertLife      cli.Seconds `default:"720h" help:"How long the certificates of gateways and hosts last. Each is renewed half way."`
	LinkListen    string      `default:"127.0.0.1:7901" help:"Where shims report, over mutual TLS."`
	Secret        string      `required:"" help:"At least 32 random characters, the same for all gateways. Prefer the variable: others can read flags."`
	OperatorToken string      `required:"" help:"At least 16 random characters; it creates workspaces. Prefer the variable."`
	ShutdownGrace cli.Seconds `default:"10s" help:"How long requests get to finish on a stop. For the first fifth, only /readyz fails."`
	redisFlags
	guardFlags
	opsFlags
}

func (c *gatewayCmd) Run(ctx context.Context, g *cli.Globals) error {
	archive, err := c.openArchive(ctx)
	if err != nil {
		return err
	}
	egress, guardErr := c.guard()
	authorities, redisErr := c.redisAuthorities()
	if err := errors.Join(guardErr, redisErr, c.monitor()); err != nil {
		return err
	}
	link, err := listenForLink(c.LinkListen)
	if err != nil {
		return err
	}
	front := local.Front(c.frontFlags)
	public, err := front.Listen()
	if err != nil {
		return err
	}
	return gateway.Run(ctx, gateway.Config{
		RedisURL:      c.Redis,
		Secret:        []byte(strings.TrimSpace(c.Secret)),
		OperatorToken: strings.TrimSpace(c.OperatorToken),
		CertLife:      c.CertLife.Duration(),
		Listener:      public,
		LinkListener:  link,
		Archive:       archive,
		ArchiveAfter:  c.ArchiveAfter.Duration(),
		PublicURL:     c.PublicURL,
		PreviewDomain: c.PreviewDomain,
		TLSCert:       c.TLSCert,
		TLSKey:        c.TLSKey,

		RedisAuthorities: authorities,
		Egress:           egress,
		ShutdownGrace:    c.ShutdownGrace.Duration(),
		Serving: func() {
			announce(g, map[string]string{"url": front.URL(public), "link": link.Addr().String()},
				fmt.Sprintf("The gateway is listening at %s, and for shims at %s", front.URL(public), link.Addr()))
		},
	})
}

type shimCmd struct {
	memberFlags
	archiveFlags
	Gateway    []string `required:"" placeholder:"HOST:PORT" help:"A gateway's --link-listen address. Any one that answers will do."`
	LinkListen string   `default:"127.0.0.1:7902" help:"Where gateways call, over mutual TLS."`
	Advertise  string   `placeholder:"HOST:PORT" help:"Where gateways reach this shim, if not at --link-listen."`
	opsFlags
	hostFlags
}

func (c *shimCmd) Run(ctx context.Context, g *cli.Globals) error {
	options, err := c.options(g)
	if err != nil {
		return err
	}
	if options.Archive, err = c.openArchive(ctx); err != nil {
		return err
	}
	options.Snapshots = options.Archive
	if err := c.monitor(); err != nil {
		return err
	}
	link, err := c.link()
	if err != nil {
		return err
	}
	link.Registered = func() {
		announce(g, map[string]string{"link": link.Advertise}, "The shim is taking rigs at "+link.Advertise)
	}
	lock, err := local.LockDataDir(options.DataDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	host, err := shim.New(ctx, options, c.step)
	if err != nil {
		return err
	}
	return errors.Join(c.serve(ctx, host, link, options.DataDir), host.Close())
}

func (c *shimCmd) link() (shim.Link, error) {
	listener, err := listenForLink(c.LinkListen)
	if err != nil {
		return shim.Link{}, err
	}
	link := shim.Link{Listener: listener, Advertise: c.Advertise, Gateways: c.Gateway}
	if link.Advertise == "" {
		if listener.Addr().(*net.TCPAddr).IP.IsUnspecified() {
			return link, fmt.Errorf("gateways cannot dial %s; say where they reach this host with --advertise HOST:PORT", c.LinkListen)
		}
		link.Advertise = listener.Addr().String()
	}
	for _, address := range append([]string{link.Advertise}, link.Gateways...) {
		if _, port, err := net.SplitHostPort(address); err != nil || strings.Contains(port, "/") {
			return link, fmt.Errorf("--gateway and --advertise take HOST:PORT, not %q", address)
		}
	}
	return link, nil
}

func listenForLink(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --link-listen", err)
	}
	return listener, nil
}
