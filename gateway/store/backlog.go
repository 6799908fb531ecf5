package store

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
)

var (
	claimWebhooksScript   = script("shared", "webhook_claim")
	scheduleWebhookScript = script("shared", "webhook_schedule")
	webhookProgressScript = script("webhook_progress")
)

// WebhookLease is one gateway's turn to serve a webhook. It saves work and
// fences nothing: a holder that overstays only repeats deliveries.
type WebhookLease struct {
	WebhookRef
	end string
}

// LeaseWebhooks takes up to limit webhooks that no gateway is serving.
func (s *Store) LeaseWebhooks(ctx context.Context, limit int, term time.Duration) (leases []WebhookLease, err error) {
	reply, err := claimWebhooksScript.Run(ctx, s.redis, []string{webhookIndexKey}, limit, term.Milliseconds()).StringSlice()
	if err != nil {
		return nil, failure(err)
	}
	for _, name := range reply[1:] {
		leases = append(leases, WebhookLease{parseWebhookName(name), reply[0]})
	}
	return leases, nil
}

// ReleaseWebhook lets any gateway lease the webhook after a delay.
func (s *Store) ReleaseWebhook(ctx context.Context, lease WebhookLease, delay time.Duration) error {
	return s.scheduleWebhook(ctx, lease.WebhookRef, delay, lease.end)
}

func (s *Store) scheduleWebhook(ctx context.Context, ref WebhookRef, delay time.Duration, lease string) error {
	return failure(scheduleWebhookScript.Run(ctx, s.redis, []string{webhookIndexKey}, ref.name(), delay.Milliseconds(), lease).Err())
}

// UnindexWebhook ends the leasing of a webhook that was deleted.
func (s *Store) UnindexWebhook(ctx context.Context, ref WebhookRef) error {
	return failure(s.redis.ZRem(ctx, webhookIndexKey, ref.name()).Err())
}

// Message is an event on its way to a webhook.
type Message struct {
	Event schema.Event `json:"event"`
	// Attempts counts those made so far, and Due is the time of the next.
	Attempts int       `json:"attempts"`
	Due      time.Time `json:"due"`

	// stored is set if the message is among the retries.
	stored string
}

// Backlog is how far a webhook has got.
type Backlog struct {
	Webhook Webhook
	// Cursor is the last event that it took up.
	Cursor EventID
	// Retry is the first of the Waiting messages to fall due, if there is one.
	Retry   *Message
	Waiting int64
	// Final is set once the workspace is deleted and its last rig has ended.
	Final bool
}

// Backlog reads a webhook's state, or gives ErrNoWebhook.
func (s *Store) Backlog(ctx context.Context, ref WebhookRef) (b Backlog, err error) {
	k := keyspace(ref.Workspace)
	var webhook, cursor *redis.StringCmd
	var retries *redis.StringSliceCmd
	var waiting, open *redis.IntCmd
	var gone *redis.BoolCmd
	err = s.batch(ctx, func(pipe redis.Pipeliner) {
		cursor, webhook = pipe.HGet(ctx, k.webhookCursors(), ref.ID), pipe.HGet(ctx, k.webhooks(), ref.ID)
		retries, waiting = pipe.ZRange(ctx, k.webhookRetries(ref.ID), 0, 0), pipe.ZCard(ctx, k.webhookRetries(ref.ID))
		gone, open = pipe.HExists(ctx, k.workspace(), "gone"), pipe.ZCard(ctx, k.live())
	})
	if err != nil {
		return b, err
	}
	if webhook.Val() == "" {
		return b, ErrNoWebhook
	}
	b.Cursor, _ = ParseEventID(cursor.Val())
	b.Waiting, b.Final = waiting.Val(), gone.Val() && open.Val() == 0
	if first := retries.Val(); len(first) > 0 {
		b.Retry = &Message{stored: first[0]}
		if err := decode(first[0], b.Retry); err != nil {
			return b, err
		}
	}
	return b, decode(webhook.Val(), &b.Webhook)
}

// Progress is one step of a webhook's work. Each part is optional.
type Progress struct {
	Cursor EventID
	// Done leaves the retries, and Again joins them.
	Done, Again *Message
	Delivery    *schema.Delivery
}

// RecordProgress applies all of a step at once, unless the webhook was deleted.
func (s *Store) RecordProgress(ctx context.Context, ref WebhookRef, p Progress) error {
	var cursor, done, again, due, delivery any = "", "", "", "", ""
	if p.Cursor != (EventID{}) {
		cursor = p.Cursor.String()
	}
	if p.Done != nil {
		done = p.Done.stored
	}
	if p.Again != nil {
		again, due = encode(p.Again), p.Again.Due.UnixMilli()
	}
	if p.Delivery != nil {
		delivery = encode(p.Delivery)
	}
	k := keyspace(ref.Workspace)
	keys := []string{k.webhooks(), k.webhookCursors(), k.webhookRetries(ref.ID), k.webhookDeliveries(ref.ID)}
	return failure(webhookProgressScript.Run(ctx, s.redis, keys, ref.ID, cursor, done, again, due, delivery, keptDeliveries).Err())
}
