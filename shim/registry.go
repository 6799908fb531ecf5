package shim

import (
	"maps"
	"slices"
	"sync"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// registry holds the host's rigs. One that has ended stays until a gateway has
// heard so, to answer late calls with the reason.
type registry struct {
	mu      sync.Mutex
	rigs    map[link.Ref]*instance
	leaving bool
}

func newRegistry() *registry { return &registry{rigs: map[link.Ref]*instance{}} }

func (r *registry) add(in *instance) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.leaving:
		return rig.Errorf(rig.NoCapacity, "the host is shutting down")
	case r.rigs[in.request.Ref] != nil:
		return rig.Errorf(rig.Invalid, "the host already holds rig %s", in.request.ID)
	}
	r.rigs[in.request.Ref] = in
	return nil
}

func (r *registry) find(ref link.Ref) (*instance, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if in := r.rigs[ref]; in != nil {
		return in, nil
	}
	return nil, rig.Errorf(rig.NotFound, "the host does not hold rig %s", ref.ID)
}

func (r *registry) forget(ref link.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.rigs, ref)
}

func (r *registry) refs() []link.Ref {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.rigs))
}

// epochs lists the rigs whose control has ever changed.
func (r *registry) epochs() (epochs []link.Epoch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ref, in := range r.rigs {
		if epoch := in.fence.current().Epoch; epoch > 0 {
			epochs = append(epochs, link.Epoch{Ref: ref, Epoch: epoch})
		}
	}
	return epochs
}

// closeAll refuses new rigs, and returns once every machine is gone.
func (r *registry) closeAll(reason rig.CloseReason) {
	r.mu.Lock()
	r.leaving = true
	all := slices.Collect(maps.Values(r.rigs))
	r.mu.Unlock()
	for _, in := range all {
		in.close(reason)
	}
	for _, in := range all {
		<-in.ended
	}
}
