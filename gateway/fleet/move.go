package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// maxTargets bounds the hosts that one attempt at a move asks.
	maxTargets = 16
	// continueTimeout covers starting a machine that is already loaded.
	continueTimeout = 150 * time.Second
)

var errNoTarget = rig.Errorf(rig.NoCapacity, "no other host that takes rigs has its backend")

// depart finds a target for a draining host's rig, and carries the rig there.
func (f *Fleet) depart(ctx context.Context, departure link.Departure, source *wire.Stream) (link.Target, error) {
	row, err := f.store.Rig(ctx, departure.Ref)
	if err != nil {
		return link.Target{}, err
	}
	if row.Host != link.Peer(ctx) || row.Over() {
		return link.Target{}, store.ErrNoRig
	}
	sites, err := f.targets(ctx, row, departure.Again)
	if err != nil {
		return link.Target{}, err
	}
	arrival := link.Arrival{Attempt: departure.Attempt}
	if err := askLuggage(source, &arrival.Luggage); err != nil {
		return link.Target{}, err
	}
	for _, at := range sites {
		var begun bool
		// What the source has sent cannot be had again.
		if begun, err = f.carry(ctx, row.At(at.host.ID, at.host.Address), arrival, source); begun {
			return link.Target{Host: at.host.ID, Boot: at.host.Boot}, err
		}
	}
	return link.Target{}, err
}

func (f *Fleet) targets(ctx context.Context, row store.Rig, shuffle bool) ([]site, error) {
	hosts, err := f.roster.list(ctx, f.store)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(hosts, func(host store.Host) bool { return host.ID == row.Host && !host.DrainBy.IsZero() }) {
		return nil, rig.Errorf(rig.Forbidden, "only a draining host hands rigs over")
	}
	sites, err := f.offering(ctx, row.Model(), row.Backend, link.Image{})
	if sites = slices.DeleteFunc(sites, func(at site) bool { return at.host.ID == row.Host }); len(sites) == 0 {
		return nil, cmp.Or[error](err, errNoTarget)
	}
	if f.roster.rank(sites, row, link.Image{}, nil); shuffle {
		rand.Shuffle(len(sites), func(i, j int) { sites[i], sites[j] = sites[j], sites[i] })
	}
	return sites[:min(len(sites), maxTargets)], nil
}

func askLuggage(source *wire.Stream, luggage *link.Luggage) error {
	if err := source.Send(wire.Data, []byte{0}); err != nil {
		return err
	}
	_, body, err := source.Recv()
	if err != nil {
		return err
	}
	return wire.Unmarshal(body, luggage)
}

// carry offers a rig to the host that row names, and says whether that asked for it.
func (f *Fleet) carry(ctx context.Context, row store.Rig, arrival link.Arrival, source *wire.Stream) (begun bool, err error) {
	session, err := f.dial(ctx, row.Host, row.Address)
	if err != nil {
		return false, err
	}
	keepsake, err := f.keepsake(ctx, row, store.Egress{})
	if err != nil {
		return false, err
	}
	arrival.Rig = link.OpenRequest{Ref: row.Ref(), Model: row.Model(), Backend: row.Backend, Size: row.Size, ExpiresAt: row.ExpiresAt, Keepsake: keepsake}
	arrival.Rig.DiskKey = f.Vault.DiskKey(row.WorkspaceID)
	if arrival.Rig.Recording, err = f.recording(row); err != nil {
		return false, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	target, err := link.Arrive.Open(ctx, session, arrival)
	if err != nil {
		return false, err
	}
	_, err = target.Wait(func(wire.Channel, []byte) error {
		if begun {
			return errors.New("the target asked twice")
		}
		begun = true
		go func() {
			// It ends with the source's call.
			if _, err := io.Copy(target, source); err != nil || target.CloseSend() != nil {
				cancel(err)
			}
		}()
		return source.Send(wire.Data, []byte{0})
	})
	return begun, err
}

// commit starts a rig on its target, and then makes its row say so. It may be repeated.
func (f *Fleet) commit(ctx context.Context, c link.Commitment, _ *wire.Stream) (link.Verdict, error) {
	source := link.Peer(ctx)
	row, err := f.store.Rig(ctx, c.Ref)
	switch {
	case errors.Is(err, store.ErrNoRig):
		return link.Lost, nil
	case err != nil:
		return "", err
	case row.Host != source:
		return link.Moved, f.store.RemovePlacement(ctx, source, c.Ref)
	case row.Over():
		return link.Lost, nil
	}
	hosts, err := f.store.Hosts(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(hosts, func(host store.Host) bool { return host.ID == c.To.Host })
	if i < 0 {
		return link.Lost, nil
	}
	if hosts[i].Boot != c.To.Boot || hosts[i].Leaving {
		return link.Stay, nil // Machines die with their shim.
	}
	return f.switchHosts(ctx, source, row.At(c.To.Host, hosts[i].Address), c)
}

func (f *Fleet) switchHosts(ctx context.Context, source string, row store.Rig, c link.Commitment) (link.Verdict, error) {
	if err := f.store.AddPlacement(ctx, row.Host, store.Placement{Rig: c.Ref, Boot: c.To.Boot, Due: time.Now().Add(openGrace)}); err != nil {
		return "", err
	}
	// With no id, the call goes to that host wherever the row says that the rig is.
	status, err := call(ctx, f, store.Rig{Rig: rig.Rig{Host: row.Host}, Address: row.Address}, link.Continue, c.Move, continueTimeout)
	if err != nil {
		return "", err
	}
	if status.Phase != rig.Ready && status.Phase != rig.Parked {
		return link.Stay, nil
	}
	admission, err := f.store.HandOver(ctx, source, row, status)
	if err != nil {
		return "", err
	}
	_ = f.Witness(ctx, row, admission.Write(c.Ref)) // It fails only after a failover, which may then cost the log this row.
	return link.Moved, f.store.RemovePlacement(ctx, source, c.Ref)
}
