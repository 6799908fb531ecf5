package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// ForkTimeout bounds a fork, from the capture until its last child is ready.
const ForkTimeout = 5 * time.Minute

// Brood is the rigs to fork from one.
type Brood struct {
	Parent store.Rig
	Actor  link.Actor
	// Children are rows on the parent's host.
	Children  []store.Rig
	Egress    store.Egress
	Idle      time.Duration
	Hibernate bool
}

// Fork writes the children's rows and has the parent's host start them. If any
// is refused, none leaves a row. It does nothing if an earlier attempt wrote them.
func (f *Fleet) Fork(ctx context.Context, brood Brood) error {
	session, err := f.Session(ctx, brood.Parent)
	if err != nil {
		return err
	}
	boot, err := f.bootOf(ctx, brood.Parent.Host)
	if err != nil {
		return err
	}
	request := link.ForkRequest{Ref: brood.Parent.Ref(), Actor: brood.Actor}
	for i, child := range brood.Children {
		open, existed, err := f.claimChild(ctx, brood, child, boot)
		if existed && i == 0 {
			return nil
		} else if err != nil {
			return errors.Join(err, f.discardAll(ctx, brood.Children[:i+1]))
		}
		request.Children = append(request.Children, open)
	}
	callCtx, cancel := context.WithTimeout(ctx, ForkTimeout)
	defer cancel()
	statuses, err := link.Fork.Call(callCtx, session, request)
	if Unanswered(err) {
		// The rows stay, for the host's next report to settle.
		return rig.Errorf(rig.Unavailable, "the link to host %s ended during the fork, whose rigs may still start; the parent's family lists them", brood.Parent.Host)
	} else if err != nil {
		return errors.Join(err, f.discardAll(ctx, brood.Children))
	}
	for _, status := range statuses {
		if _, err := f.store.Transition(context.WithoutCancel(ctx), brood.Parent.Host, status); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) bootOf(ctx context.Context, id string) (string, error) {
	hosts, err := f.roster.list(ctx, f.store)
	for _, host := range hosts {
		if host.ID == id {
			return host.Boot, nil
		}
	}
	if err == nil {
		err = rig.Errorf(rig.Unavailable, "host %s is not reporting; try again shortly", id)
	}
	return "", err
}

func (f *Fleet) claimChild(ctx context.Context, brood Brood, child store.Rig, boot string) (open link.OpenRequest, existed bool, err error) {
	if err := f.KeyRecording(&child); err != nil {
		return open, false, err
	}
	if err := f.store.AddPlacement(ctx, child.Host, store.Placement{Rig: child.Ref(), Boot: boot, Due: time.Now().Add(openGrace)}); err != nil {
		return open, false, err
	}
	existing, err := f.store.Claim(ctx, child, brood.Egress)
	if rig.HasCode(err, rig.RateLimited) {
		// A flood of refused forks must not burden each roll call.
		err = errors.Join(err, f.store.RemovePlacement(ctx, child.Host, child.Ref()))
	}
	if err != nil {
		return open, false, err
	}
	secrets, err := f.Vault.Lend(ctx, child)
	if err != nil {
		return open, existing != "", err
	}
	keepsake, err := f.keepsake(ctx, child, brood.Egress)
	if err != nil {
		return open, existing != "", err
	}
	open = Launch{Row: child, Egress: brood.Egress, Idle: brood.Idle, Hibernate: brood.Hibernate}.openRequest(secrets, keepsake)
	open.DiskKey = f.Vault.DiskKey(child.WorkspaceID)
	open.Recording, err = f.recording(child)
	return open, existing != "", err
}

// discardAll leaves the placements, by which a roll call ends any that was closed meanwhile.
func (f *Fleet) discardAll(ctx context.Context, rows []store.Rig) error {
	for _, row := range rows {
		if err := f.store.Discard(context.WithoutCancel(ctx), row); err != nil {
			return err
		}
	}
	return nil
}
