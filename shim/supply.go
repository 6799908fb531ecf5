package shim

import (
	"errors"
	"slices"
	"sync"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

// maxOddSizes bounds the templates held for sizes other than the defaults,
// each of which keeps a snapshot in RAM.
const maxOddSizes = 8

// supply holds a pool for each model, backend and size in use.
type supply struct {
	packs    *pack.Store
	guard    *egressdns.Guard
	poolSize int
	hasRoom  func() bool

	mu    sync.Mutex
	pools map[poolKey]*machine.Pool
	// odd lists the keys of odd sizes, least recently used first.
	odd []poolKey
}

type poolKey struct {
	model   rig.Model
	backend string
	size    rig.Size
}

func newSupply(options Options, hasRoom func() bool) *supply {
	return &supply{
		packs: options.packs(), guard: egressdns.NewGuard(options.Egress),
		poolSize: options.PoolSize, hasRoom: hasRoom, pools: map[poolKey]*machine.Pool{},
	}
}

// pool gives the pool for these machines, starting one if there is none or the
// last could not be built.
func (s *supply) pool(model rig.Model, b backend.Backend, size rig.Size) (*machine.Pool, error) {
	surface, ok := surfaces[model]
	if !ok {
		return nil, rig.Errorf(rig.Unsupported, "this host cannot run a %s rig", model)
	}
	key, ready := poolKey{model, b.Name(), size}, s.poolSize
	if model != terminalModel {
		// A browser that waits costs several times what a terminal does.
		ready = min(ready, 1)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if size != model.Defaults().Size {
		ready = 0
		if err := s.useOddSizeLocked(key); err != nil {
			return nil, err
		}
	}
	if pool := s.pools[key]; pool == nil || pool.Failed() {
		spec := machine.Spec{Surface: surface, Backend: b, Size: size, Packs: s.packs, Guard: s.guard}
		s.pools[key] = machine.NewPool(spec, ready, s.hasRoom)
	}
	return s.pools[key], nil
}

func (s *supply) useOddSizeLocked(key poolKey) error {
	s.odd = slices.DeleteFunc(s.odd, func(other poolKey) bool { return other == key })
	if len(s.odd) == maxOddSizes {
		i := slices.IndexFunc(s.odd, func(other poolKey) bool { return !s.pools[other].Loading() })
		if i < 0 {
			return rig.Errorf(rig.NoCapacity, "the host is preparing %d other machine sizes; use the default size, or try again shortly", maxOddSizes)
		}
		// It keeps no machine ready, so closing it is immediate.
		_ = s.pools[s.odd[i]].Close()
		delete(s.pools, s.odd[i])
		s.odd = slices.Delete(s.odd, i, i+1)
	}
	s.odd = append(s.odd, key)
	return nil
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
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for _, pool := range s.pools {
		err = errors.Join(err, pool.Close())
	}
	return err
}
