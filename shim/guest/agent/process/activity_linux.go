package process

import (
	"context"

	"github.com/rigs/rigs/shim/wire"
)

// Working answers guest.WorkingMethod.
func (b *Background) Working(context.Context, wire.None, *wire.Stream) (bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.jobs) > len(b.finished), nil
}
