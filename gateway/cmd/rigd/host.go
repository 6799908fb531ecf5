package main

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/shim"
	"github.com/rigs/rigs/shim/backend/ios"
)

type packFlags struct {
	PackDir cli.Folder `default:"${pack_dir}" placeholder:"DIR" help:"Where packs and snapshots are cached (${pack_dir})."`
}

// machineFlags say how this host starts machines.
type machineFlags struct {
	packFlags
	AllowBackend []string `placeholder:"NAME" help:"Opt in to a backend that is never chosen unasked, such as qemu-tcg (emulation)."`
	Images       string   `default:"registry" enum:"apt,registry" help:"Where packs come from: apt or registry."`
	GuestBinary  string   `type:"path" placeholder:"FILE" help:"The guest agent. By default, rig-guest beside this program."`
	simulatorFlags
}

func (f machineFlags) options(g *cli.Globals) (shim.Options, error) {
	options := shim.Options{DataDir: string(g.DataDir), PackDir: string(f.PackDir), AllowBackends: f.AllowBackend, Images: f.Images, GuestBinary: f.GuestBinary}
	options.IOS = ios.Options(f.simulatorFlags)
	if options.GuestBinary != "" {
		return options, nil
	}
	var err error
	if options.GuestBinary, err = cli.Sibling("rig-guest"); err != nil {
		return options, fmt.Errorf("find rig-guest: %w; name it with --guest-binary", err)
	}
	return options, nil
}

// hostFlags add what only a serving shim needs.
type hostFlags struct {
	machineFlags
	MemoryBudget     cli.Megabytes `default:"12GB" help:"The most resident memory that rigs may hold together."`
	MemoryOvercommit float64       `default:"1" help:"How many times this host's RAM the rigs' configured memory may add up to."`
	HibernationDisk  cli.Megabytes `default:"50GiB" help:"The most disk that hibernated rigs may take together."`
	WorkspaceBases   cli.Megabytes `default:"200GiB" help:"The size of a workspace's base disks in the archive from which no new one is stored."`
	PoolSize         int           `default:"2" help:"Terminals kept restored and ready."`
	guardFlags
}

// guardFlags say how connections leave: a shim's for its rigs, and a gateway's for webhooks.
type guardFlags struct {
	EgressResolver  string         `placeholder:"HOST:PORT" help:"Look up allowed names here, not with the system's resolver."`
	EgressProxy     string         `placeholder:"URL" help:"Leave through this HTTP proxy. With a password, prefer the variable."`
	EgressCA        string         `name:"egress-ca" type:"path" placeholder:"FILE" help:"Also trust these PEM certificates, as a proxy that decrypts TLS needs."`
	EgressAllowCIDR []netip.Prefix `name:"egress-allow-cidr" placeholder:"CIDR" help:"Let allowed names resolve into this private range."`
}

func (f hostFlags) options(g *cli.Globals) (shim.Options, error) {
	options, err := f.machineFlags.options(g)
	if err != nil {
		return options, err
	}
	if !(f.MemoryOvercommit > 0) || f.PoolSize < 0 {
		return options, fmt.Errorf("--memory-overcommit (%g) must be above 0, and --pool-size (%d) not below it", f.MemoryOvercommit, f.PoolSize)
	}
	options.MemoryBudget = uint64(f.MemoryBudget) * humanize.MiByte
	options.HibernationDisk = uint64(f.HibernationDisk) * humanize.MiByte
	options.WorkspaceBases = uint64(f.WorkspaceBases) * humanize.MiByte
	options.Overcommit, options.PoolSize = f.MemoryOvercommit, f.PoolSize
	options.Egress, err = f.guard()
	return options, err
}

func (f guardFlags) guard() (config egressdns.Config, err error) {
	if _, _, err := net.SplitHostPort(f.EgressResolver); f.EgressResolver != "" && err != nil {
		return config, fmt.Errorf("--egress-resolver must be HOST:PORT: %w", err)
	}
	config = egressdns.Config{Resolver: f.EgressResolver, AllowCIDRs: f.EgressAllowCIDR}
	if f.EgressProxy != "" {
		if config.Proxy, err = egressdns.ParseProxy(f.EgressProxy); err != nil {
			return config, fmt.Errorf("--egress-proxy: %w", err)
		}
	}
	if f.EgressCA != "" {
		if config.Authorities, err = egressdns.LoadAuthorities(f.EgressCA); err != nil {
			return config, fmt.Errorf("--egress-ca: %w", err)
		}
	}
	return config, nil
}
