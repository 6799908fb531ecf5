package fleet

import (
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// restoreBudget leaves a roll call time to answer. The next one goes on.
	restoreBudget    = 3 * time.Second
	parallelRestores = 8
)

// Witness has a rig's shim keep a write. It fails only if Redis has failed over
// since, and may have lost it. With its host out of reach, it has one copy.
func (f *Fleet) Witness(ctx context.Context, row store.Rig, write link.Write) error {
	if kept, err := call(ctx, f, row, link.Witness, write, callTimeout); err == nil && !kept {
		return store.ErrUnrestored
	}
	return nil
}

func (f *Fleet) seal(facts []byte) string { return f.Vault.Keys.Audit.Sum("origin", string(facts)) }

// keepsake lets a rig's host give back its row.
func (f *Fleet) keepsake(ctx context.Context, row store.Rig, egress store.Egress) (link.Keepsake, error) {
	lineages, err := f.store.Lineages(ctx, row.Ref())
	facts := row.Facts()
	return link.Keepsake{Lineage: lineages[row.WorkspaceID], Origin: link.Origin{Facts: facts, Seal: f.seal(facts)}, Egress: egress.Stored()}, err
}

// Restore answers store.ErrUnrestored, without waiting for a roll call.
func (f *Fleet) Restore(ctx context.Context, ref link.Ref) error {
	_, err, _ := f.restores.Do(ref.Workspace+" "+ref.ID, func() (any, error) {
		ctx := context.WithoutCancel(ctx)
		row, err := f.store.Rig(ctx, ref)
		if err != nil {
			return nil, err
		}
		lineages, err := f.store.Lineages(ctx, ref)
		if err != nil {
			return nil, err
		}
		memory, err := call(ctx, f, row, link.Recall, link.Standing{Ref: ref, Lineage: lineages[ref.Workspace]}, callTimeout)
		if err == nil {
			err = f.writeBack(ctx, row, lineages[ref.Workspace], memory)
		}
		if err != nil && !rig.HasCode(err, rig.Unavailable) {
			slog.Warn("restore rig", "rig", ref.ID, "error", err)
			err = store.ErrUnrestored
		}
		return nil, err
	})
	return err
}

func (f *Fleet) writeBack(ctx context.Context, row store.Rig, lineage string, memory link.Memory) error {
	memory.Status.Ref = row.Ref()
	apply := func() error {
		_, err := f.store.Transition(ctx, row.Host, memory.Status)
		return err
	}
	// A rig's phase must be right before it takes writes, and its log before it ends.
	if !memory.Status.Phase.Ended() {
		if err := apply(); err != nil {
			return err
		}
	}
	if err := f.store.Restore(ctx, row, lineage, memory); err != nil || !memory.Status.Phase.Ended() {
		return err
	}
	return apply()
}

// restoreHost restores each of a host's rigs that is not in Redis's lineage.
func (f *Fleet) restoreHost(ctx context.Context, host string, report link.HostReport) (done link.Restoration, err error) {
	var refs []link.Ref
	for _, some := range report.Lineages {
		refs = append(refs, some...)
	}
	lineages, err := f.store.Lineages(ctx, refs...)
	if err != nil {
		return done, err
	}
	ctx, cancel := context.WithTimeout(ctx, restoreBudget)
	defer cancel()
	var mu sync.Mutex // guards done
	var restores errgroup.Group
	restores.SetLimit(parallelRestores)
	for agreed, some := range report.Lineages {
		for _, ref := range some {
			to := link.Standing{Ref: ref, Lineage: lineages[ref.Workspace]}
			if to.Lineage == agreed {
				continue
			}
			restores.Go(func() error {
				err := f.restoreHeld(ctx, store.Host{Host: report.Host, ID: host}, to)
				mu.Lock()
				defer mu.Unlock()
				switch {
				case err == nil:
					done.Restored = append(done.Restored, to)
				case errors.Is(err, store.ErrUnrestorable):
					done.Unknown = append(done.Unknown, ref)
				default:
					done.Unfinished = true
				}
				return err
			})
		}
	}
	if err := restores.Wait(); err != nil {
		slog.Warn("restore a host's rigs", "host", host, "error", err)
	}
	return done, nil
}

func (f *Fleet) restoreHeld(ctx context.Context, host store.Host, to link.Standing) error {
	// A dial is never cancelled, so one must not begin once the time is up.
	if err := ctx.Err(); err != nil {
		return err
	}
	memory, err := call(ctx, f, store.Rig{Rig: rig.Rig{Host: host.ID}, Address: host.Address}, link.Recall, to, callTimeout)
	if err != nil {
		return err
	}
	row, err := f.store.Rig(ctx, to.Ref)
	if errors.Is(err, store.ErrNoRig) {
		row, err = f.reclaim(ctx, host, to.Ref, memory)
	}
	switch {
	case errors.Is(err, store.ErrNoRig):
		return fmt.Errorf("%w: it has left Redis", store.ErrUnrestorable)
	case err != nil:
		return err
	case row.Host != host.ID:
		return fmt.Errorf("%w: another host has it", store.ErrUnrestorable)
	}
	if !row.Phase.Ended() {
		if err := f.store.AddPlacement(ctx, host.ID, store.Placement{Rig: to.Ref, Boot: host.Boot, Due: time.Now().Add(openGrace)}); err != nil {
			return err
		}
	}
	return f.writeBack(ctx, row, to.Lineage, memory)
}

// reclaim writes a row that Redis has lost, if a gateway gave it to that host.
func (f *Fleet) reclaim(ctx context.Context, host store.Host, ref link.Ref, memory link.Memory) (store.Rig, error) {
	if !hmac.Equal([]byte(memory.Origin.Seal), []byte(f.seal(memory.Origin.Facts))) {
		return store.Rig{}, fmt.Errorf("%w: no gateway sealed its row", store.ErrUnrestorable)
	}
	row, err := store.ParseFacts(memory.Origin.Facts)
	if err != nil || row.Ref() != ref || row.Host != host.ID {
		return store.Rig{}, fmt.Errorf("%w: its row is another's", store.ErrUnrestorable)
	}
	if !memory.Status.Phase.Ended() && time.Now().After(row.ExpiresAt) {
		return store.Rig{}, fmt.Errorf("%w: it has expired", store.ErrUnrestorable)
	}
	if err := f.store.Reclaim(ctx, row, memory.Egress); err != nil {
		return store.Rig{}, err
	}
	return f.store.Rig(ctx, ref)
}
