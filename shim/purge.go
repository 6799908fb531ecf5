package shim

import (
	"context"
	"log/slog"
	"time"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/wire"
)

// purgeTimeout and handOverTimeout, with one more load of the pages, are within what a gateway allows a takeover.
const purgeTimeout = 18 * time.Second

// purge leaves none of the callers' code to record private control, where a driver can.
func (in *instance) purge(m *machine.Machine) {
	driver, ok := m.Driver.(surface.Purger)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(in.life, purgeTimeout)
	defer cancel()
	switch found, err := driver.Purge(ctx); {
	case err != nil:
		slog.Warn("remove callers' code", "rig", in.request.ID, "error", err)
	case found:
		in.purged.Store(int32(link.CodeRemoved))
	default:
		in.purged.Store(int32(link.NoCode))
	}
}

func (s *Shim) purged(_ context.Context, ref link.Ref, _ *wire.Stream) (link.Purge, error) {
	in, err := s.rigs.find(ref)
	if err != nil {
		return link.CodeMayRun, err
	}
	return link.Purge(in.purged.Load()), nil
}
