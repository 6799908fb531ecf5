package fleet

import (
	"context"
	"errors"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/tunnel"
	"github.com/rigs/rigs/shim/wire"
)

func (f *Fleet) findDomain(ctx context.Context, request link.FindDomainRequest, _ *wire.Stream) (uint16, error) {
	terminal, err := f.terminalOf(ctx, request.Browser)
	if err != nil {
		return 0, err
	}
	domains, err := f.store.Domains(ctx, terminal.Ref())
	if err != nil {
		return 0, err
	}
	port, ok := domains[request.Domain]
	if !ok {
		return 0, rig.Errorf(rig.NotFound, `no port of the conversation's terminal has this dev domain; use localhost:PORT, or send {"domain": %.80q} to PUT /v1/rigs/TERMINAL/ports/PORT`, request.Domain)
	}
	return port, nil
}

func (f *Fleet) dialTerminal(ctx context.Context, request link.DialTerminalRequest, stream *wire.Stream) (wire.None, error) {
	terminal, err := f.terminalOf(ctx, request.Browser)
	if err != nil {
		return wire.None{}, err
	}
	conn, err := f.DialPort(ctx, terminal, request.Port, link.Actor{})
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, tunnel.Serve(ctx, stream, conn)
}

// terminalOf decides what a browser may reach. A host can ask only for an open
// browser of its own.
func (f *Fleet) terminalOf(ctx context.Context, browser link.Ref) (store.Rig, error) {
	row, err := f.store.Rig(ctx, browser)
	if err != nil {
		return store.Rig{}, err
	}
	if row.Host != link.Peer(ctx) || row.Model().Kind != rig.Browser || row.Over() {
		return store.Rig{}, store.ErrNoRig
	}
	terminal, err := f.store.Sibling(ctx, row, rig.Model{Kind: rig.Terminal})
	switch {
	case errors.Is(err, store.ErrNoRig) || err == nil && terminal.Over():
		return store.Rig{}, rig.Errorf(rig.NotFound, "this browser's conversation has no terminal; open both rigs with the same conversation_id")
	case err == nil && terminal.Phase == rig.Provisioning:
		return store.Rig{}, rig.Errorf(rig.StillProvisioning, "the conversation's terminal is still starting")
	}
	return terminal, err
}
