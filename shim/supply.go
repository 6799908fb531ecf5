package shim

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// maxOdd bounds the templates held for sizes and images other than the
	// defaults, each of which keeps a snapshot in RAM.
	maxOdd = 8
	// maxImageBuilds keeps one workspace's slow images from taking all of those.
	maxImageBuilds = 2
)

// supply holds a pool for each model, backend, size and image in use.
type supply struct {
	packs    *pack.Store
	guard    *egressdns.Guard
	poolSize int
	hasRoom  func() bool
	// devRoot is the certificate of the authority of dev domains.
	devRoot []byte

	fromRegistry bool
	importDir    string
	// importing holds the workspaces that have an import under way.
	importing sync.Map
	// building asks for a collection, as a new image is about to take room.
	building       chan struct{}
	stopCollecting context.CancelFunc

	mu    sync.Mutex
	pools map[poolKey]*machine.Pool
	// odd lists the keys of odd sizes and images, least recently used first.
	odd []poolKey
}

type poolKey struct {
	model   rig.Model
	backend string
	size    rig.Size
	origin  origin
}

func newSupply(options Options, hasRoom func() bool) *supply {
	ctx, stop := context.WithCancel(context.Background())
	s := &supply{
		packs: options.packs(), guard: egressdns.NewGuard(options.Egress),
		poolSize: options.PoolSize, hasRoom: hasRoom, pools: map[poolKey]*machine.Pool{},
		fromRegistry: options.Images == "registry", importDir: filepath.Join(options.DataDir, "rigs", "images"),
		building: make(chan struct{}, 1), stopCollecting: stop,
	}
	go s.collect(ctx)
	return s
}

// pool is poolFor, on the host's default image.
func (s *supply) pool(model rig.Model, b backend.Backend, size rig.Size) (*machine.Pool, error) {
	return s.poolFor(link.OpenRequest{Model: model, Size: size}, b)
}

// poolFor gives the pool for a rig's machine, starting one if there is none or
// the last could not be built.
func (s *supply) poolFor(request link.OpenRequest, b backend.Backend) (*machine.Pool, error) {
	model, size := request.Model, request.Size
	surface, ok := surfaces[model]
	if !ok {
		return nil, rig.Errorf(rig.Unsupported, "this host cannot run a %s rig", model)
	}
	from, err := originOf(request, b)
	if err != nil {
		return nil, err
	}
	key, ready := poolKey{model, b.Name(), size, from}, s.poolSize
	if model != terminalModel {
		// A browser that waits costs several times what a terminal does.
		ready = min(ready, 1)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	missing := s.pools[key] == nil || s.pools[key].Failed()
	if missing && from != (origin{}) {
		if err := s.admitImageLocked(from.workspace); err != nil {
			return nil, err
		}
	}
	if size != model.Defaults().Size || from != (origin{}) {
		ready = 0
		if err := s.useOddLocked(key); err != nil {
			return nil, err
		}
	}
	if missing {
		spec := machine.Spec{Surface: trusting(surface, s.devRoot, s.guard.Authorities()), Backend: b, Size: size, Packs: s.packs, Guard: s.guard}
		s.useOrigin(&spec, model, from)
		s.pools[key] = machine.NewPool(spec, ready, s.hasRoom)
	}
	return s.pools[key], nil
}

func (s *supply) admitImageLocked(workspace string) error {
	builds := 0
	for key, pool := range s.pools {
		if key.origin.workspace == workspace && pool.Loading() {
			builds++
		}
	}
	if builds >= maxImageBuilds {
		return rig.Errorf(rig.NoCapacity, "the host is preparing %d other images of this workspace; try again shortly", maxImageBuilds)
	}
	select {
	case s.building <- struct{}{}:
	default:
	}
	return nil
}

func (s *supply) useOddLocked(key poolKey) error {
	s.odd = slices.DeleteFunc(s.odd, func(other poolKey) bool { return other == key })
	if len(s.odd) == maxOdd {
		i := slices.IndexFunc(s.odd, func(other poolKey) bool { return !s.pools[other].Loading() })
		if i < 0 {
			return rig.Errorf(rig.NoCapacity, "the host is preparing %d other machine sizes or images; use the defaults, or try again shortly", maxOdd)
		}
		s.dropOddLocked(i)
	}
	s.odd = append(s.odd, key)
	return nil
}

func (s *supply) dropOddLocked(i int) {
	// It is loaded and keeps no machine ready, so closing it is immediate.
	_ = s.pools[s.odd[i]].Close()
	delete(s.pools, s.odd[i])
	s.odd = slices.Delete(s.odd, i, i+1)
}

// retire lets go of the loaded templates of the images that match. Rigs live on.
func (s *supply) retire(matches func(origin) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, key := range slices.Backward(s.odd) {
		if matches(key.origin) && !s.pools[key].Loading() {
			s.dropOddLocked(i)
		}
	}
}

// ready lists the machines that wait in all pools.
func (s *supply) ready() []*machine.Machine {
	s.mu.Lock()
	defer s.mu.Unlock()
	var machines []*machine.Machine
	for _, pool := range s.pools {
		machines = append(machines, pool.Ready()...)
	}
	return machines
}

func (s *supply) close() error {
	s.stopCollecting()
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for _, pool := range s.pools {
		err = errors.Join(err, pool.Close())
	}
	return err
}
