// Package shim is the daemon on each host. It runs the machines that gateways
// place on it, and decides nothing about who may use them.
package shim

import (
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"sync"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/backend/ios"
	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/devdomain"
	"github.com/rigs/rigs/shim/device"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// Options describe a host.
type Options struct {
	DataDir string
	// PackDir is pack.DefaultDir if empty.
	PackDir string
	// Archive, if set, is where hosts share root disks.
	Archive bucket.Bucket
	// Snapshots, if set, holds workspaces' sealed snapshots.
	Snapshots bucket.Bucket
	// AllowBackends opts in to backends that are slow or less isolated.
	AllowBackends []string
	// Images is where packs come from.
	Images      string
	GuestBinary string
	Egress      egressdns.Config
	// MemoryBudget caps the resident bytes of all machines.
	MemoryBudget uint64
	// Overcommit caps rigs' configured memory, as a multiple of the host's RAM.
	Overcommit float64
	// HibernationDisk caps the bytes that hibernated rigs take together.
	HibernationDisk uint64
	// WorkspaceBases caps the bytes of one workspace's base disks in Snapshots.
	WorkspaceBases uint64
	// PoolSize is how many terminals are kept ready.
	PoolSize int
	// ForwardPorts binds terminals' ports on this host, which must be one person's.
	ForwardPorts bool
	IOS          ios.Options
}

// Link is how a shim and its gateways find each other.
type Link struct {
	Identity *certs.Identity
	Listener net.Listener
	// Advertise is the address at which gateways reach Listener.
	Advertise string
	Gateways  []string
	// Registered, if set, is called once a gateway has accepted a report.
	Registered func()
}

// Shim runs one host's rigs.
type Shim struct {
	backends []backend.Backend
	devices  []device.Backend
	supply   *supply
	capacity *capacity
	rigs     *registry
	outbox   *outbox
	domains  devDomains
	installs *installs
	cellar   *cellar
	arrivals arrivals

	snapshots    snapshots
	forwardPorts bool
}

// New finds the backends that work here. Its error says what to do if none does.
func New(ctx context.Context, options Options, progress func(step string)) (*Shim, error) {
	verdicts, err := options.checkBackends(ctx, false, progress)
	if err != nil {
		return nil, err
	}
	s := &Shim{rigs: newRegistry(), outbox: newOutbox(), snapshots: newSnapshots(options), forwardPorts: options.ForwardPorts}
	if s.devices, err = options.usableDevices(ctx); err != nil {
		return nil, err
	}
	if s.backends, err = usable(verdicts); err != nil && len(s.devices) == 0 {
		return nil, err
	}
	if s.domains.authority, err = devdomain.OpenAuthority(options.DataDir); err != nil {
		return nil, err
	}
	if s.capacity, err = newCapacity(options); err != nil {
		return nil, err
	}
	s.supply = newSupply(options, s.capacity.hasRoom)
	s.supply.devRoot = s.domains.authority.PEM()
	s.installs, s.cellar = newInstalls(options), newCellar(options.DataDir, options.HibernationDisk)
	return s, nil
}

// Prepare builds whatever a model needs on each backend, if it is not cached.
func (s *Shim) Prepare(ctx context.Context, model rig.Model, progress func(step string)) error {
	for _, b := range s.backends {
		if !backend.Runs(b, model.Kind) {
			continue
		}
		pool, err := s.supply.pool(model, b, model.Defaults().Size)
		if err == nil {
			err = pool.Await(ctx, progress)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Run serves gateways until ctx ends, or the host is drained or removed. It then
// closes every rig, and reports that before it returns.
func (s *Shim) Run(ctx context.Context, l Link) error {
	if err := s.installs.sweep(); err != nil {
		return err
	}
	s.sweepDevices(ctx)
	// Terminals are what most callers open first.
	if len(s.backends) > 0 {
		if _, err := s.supply.pool(terminalModel, s.backends[0], terminalModel.Defaults().Size); err != nil {
			return err
		}
	}
	// The link outlasts ctx, so that running actions can still answer.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	reporter := &reporter{shim: s, link: l, boot: rand.Text(), dialer: link.NewDialer(l.Identity, certs.Gateway)}
	defer reporter.dialer.Close()
	defer s.domains.connect(l)()
	var serveErr, removed error
	var server, background sync.WaitGroup
	server.Go(func() {
		serveErr = link.Serve(serving, l.Listener, l.Identity, certs.Gateway, s.handlers())
		stop()
	})
	background.Go(func() {
		removed = reporter.run(ctx)
		stop()
	})
	background.Go(func() {
		s.awaitDrained(ctx)
		stop()
	})
	background.Go(func() { s.capacity.watch(ctx, s.supply.ready) })
	background.Wait()

	s.rigs.closeAll(rig.ServerShutdown)
	if removed == nil {
		reporter.leave(serving)
	}
	stopServing()
	server.Wait()
	return cmp.Or(removed, serveErr)
}

// Close destroys the machines that are kept ready, and stops any pack build.
func (s *Shim) Close() error { return s.supply.close() }

func (s *Shim) offers() []link.Offer {
	var offers []link.Offer
	for _, b := range s.backends {
		for _, model := range Models() {
			if backend.Runs(b, model.Kind) {
				offers = append(offers, link.Offer{Model: model, Backend: b.Name(), Isolation: b.Isolation(), EgressEnforced: true})
			}
		}
	}
	return append(offers, s.deviceOffers()...)
}
