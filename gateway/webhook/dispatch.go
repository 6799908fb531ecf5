package webhook

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rigs/rigs/gateway/events"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/pace"
)

const (
	leaseInterval = 250 * time.Millisecond
	// leasesAtOnce leaves some of a large backlog to other gateways.
	leasesAtOnce = 256
	maxTurns     = 2048
	// No attempt starts after turnLength, and the last one ends within the lease.
	turnLength = 5 * time.Second
	leaseTerm  = turnLength + attemptTimeout + 3*time.Second
	// failedTurnPause comes after a turn that Redis cut short.
	failedTurnPause = time.Second
)

// Dispatch serves webhooks until ctx ends, and then hands them back.
func (s *Service) Dispatch(ctx context.Context) {
	defer s.transport.CloseIdleConnections()
	var turns sync.WaitGroup
	defer turns.Wait()
	var held atomic.Int64
	for pace.Sleep(ctx, leaseInterval) == nil {
		// The store logs an outage.
		leases, _ := s.store.LeaseWebhooks(ctx, min(leasesAtOnce, maxTurns-int(held.Load())), leaseTerm)
		held.Add(int64(len(leases)))
		for _, lease := range leases {
			turns.Go(func() {
				defer held.Add(-1)
				s.hold(ctx, lease)
			})
		}
	}
}

// hold takes a turn. If Redis is away afterwards, the lease lapses by itself.
func (s *Service) hold(ctx context.Context, lease store.WebhookLease) {
	t := &turn{Service: s, ref: lease.WebhookRef, end: time.Now().Add(turnLength)}
	err := t.run(ctx)
	var pause time.Duration
	if errors.Is(err, store.ErrNoWebhook) {
		_ = s.store.UnindexWebhook(ctx, lease.WebhookRef)
		return
	} else if err != nil && ctx.Err() == nil {
		slog.Debug("serve webhook", "webhook", lease.ID, "error", err)
		pause = failedTurnPause
	}
	_ = s.store.ReleaseWebhook(context.WithoutCancel(ctx), lease, pause)
}

// turn is one gateway's time at one webhook, which gets one message at a time.
type turn struct {
	*Service
	ref store.WebhookRef
	end time.Time

	subscription *events.Subscription
	// fresh holds the events that were read and not yet taken up.
	fresh []store.Event
}

func (t *turn) run(ctx context.Context) error {
	first, err := t.store.Backlog(ctx, t.ref)
	if err != nil {
		return err
	}
	if t.subscription, err = t.events.Subscribe(ctx, t.ref.Workspace, &first.Cursor); err != nil {
		return err
	}
	defer t.subscription.Close()
	began := t.subscription.Place
	for time.Now().Before(t.end) {
		// Reading it for each step finds a deletion, and the retry that is next.
		backlog, err := t.store.Backlog(ctx, t.ref)
		if err == nil {
			err = t.step(ctx, backlog)
		}
		if err != nil {
			return err
		}
	}
	// Nobody is left to delete the webhook of a deleted workspace.
	if first.Final && first.Waiting == 0 && t.subscription.Place == began {
		return t.store.DeleteWebhook(ctx, t.ref)
	}
	return nil
}

// await returns once there is a fresh event, a retry is due or the turn is over.
func (t *turn) await(ctx context.Context, retry *store.Message) (err error) {
	wait := time.Until(t.end)
	if retry != nil {
		wait = min(wait, time.Until(retry.Due))
	}
	t.fresh, err = t.subscription.Next(ctx, time.After(wait))
	return err
}

// step takes up whichever has waited longer, the next retry or the next event.
func (t *turn) step(ctx context.Context, backlog store.Backlog) error {
	var progress store.Progress
	retry := backlog.Retry
	due := retry != nil && !time.Now().Before(retry.Due)
	if due && len(t.fresh) == 0 {
		// This does not wait, and keeps retries from starving fresh events.
		if err := t.await(ctx, retry); err != nil {
			return err
		}
	}
	switch {
	case due && (len(t.fresh) == 0 || retry.Due.Before(t.fresh[0].At)):
		progress = t.attempt(ctx, backlog, *retry)
		progress.Done = retry
	case len(t.fresh) == 0:
		return t.await(ctx, retry)
	case t.fresh[0].Type == schema.EventsMissed:
		// It does not move the cursor, so it is queued, to follow the next event.
		progress.Again = &store.Message{Event: t.fresh[0].Event, Due: t.fresh[0].At}
		t.fresh = t.fresh[1:]
	default:
		// The cursor passes unwanted events, up to the first wanted one.
		for progress.Delivery == nil && len(t.fresh) > 0 {
			next := t.fresh[0]
			if wanted := backlog.Webhook.Events; len(wanted) == 0 || slices.Contains(wanted, next.Type) {
				progress = t.attempt(ctx, backlog, store.Message{Event: next.Event})
			}
			progress.Cursor, t.fresh = next.Place, t.fresh[1:]
		}
	}
	// An attempt that the gateway's stop cut short is not held against the endpoint.
	if ctx.Err() != nil && progress.Delivery != nil && progress.Delivery.Status == 0 {
		return ctx.Err()
	}
	return t.store.RecordProgress(context.WithoutCancel(ctx), t.ref, progress)
}
