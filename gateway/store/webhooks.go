package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// webhookIndexKey is a sorted set of every workspace's webhooks, scored by
	// the Unix millisecond from which a gateway may lease each.
	webhookIndexKey = "rigs:webhooks"

	maxWebhooks    = 16
	keptDeliveries = 100
	// creationHold keeps gateways from a webhook that is not stored yet.
	creationHold = time.Minute
)

var createWebhookScript = script("webhook_create")

// ErrNoWebhook means that a webhook never was, or has been deleted.
var ErrNoWebhook = rig.Errorf(rig.NotFound, "there is no such webhook")

// webhooks is a hash of Webhook by id.
func (k keyspace) webhooks() string { return k.key("webhooks") }

// webhookCursors is a hash from a webhook's id to the last event that it took up.
func (k keyspace) webhookCursors() string { return k.key("webhooks:cursors") }

// webhookRetries is a sorted set of Message, scored by Unix milliseconds.
func (k keyspace) webhookRetries(id string) string { return k.key("webhook_retries:" + id) }

// webhookDeliveries is a capped list of schema.Delivery, newest first.
func (k keyspace) webhookDeliveries(id string) string { return k.key("webhook_deliveries:" + id) }

// WebhookRef names a webhook.
type WebhookRef struct{ Workspace, ID string }

func (r WebhookRef) name() string { return r.Workspace + " " + r.ID }

func parseWebhookName(name string) WebhookRef {
	workspace, id, _ := strings.Cut(name, " ")
	return WebhookRef{workspace, id}
}

// Webhook is a webhook as it is stored.
type Webhook struct {
	schema.Webhook
	Sealed []byte `json:"sealed"`
}

// CreateWebhook stores a webhook, or gives the one that has its id.
func (s *Store) CreateWebhook(ctx context.Context, workspace string, wanted Webhook) (stored Webhook, err error) {
	k, ref := keyspace(workspace), WebhookRef{workspace, wanted.ID}
	// Indexing it first means that no failure leaves a webhook unserved.
	if err := s.scheduleWebhook(ctx, ref, creationHold, ""); err != nil {
		return stored, err
	}
	keys := []string{k.webhooks(), k.webhookCursors(), k.events()}
	text, err := createWebhookScript.Run(ctx, s.redis, keys, wanted.ID, encode(wanted), maxWebhooks).Text()
	if err != nil {
		return stored, failure(err)
	}
	if text == "" {
		return stored, rig.Errorf(rig.TooLarge, "the workspace has %d webhooks, which is the limit; delete one first", maxWebhooks)
	}
	if err := decode(text, &stored); err != nil {
		return stored, err
	}
	return stored, s.scheduleWebhook(ctx, ref, 0, "")
}

// Webhooks lists a workspace's webhooks, oldest first.
func (s *Store) Webhooks(ctx context.Context, workspace string) ([]schema.Webhook, error) {
	webhooks, err := values[schema.Webhook](ctx, s, keyspace(workspace).webhooks())
	slices.SortFunc(webhooks, func(a, b schema.Webhook) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return webhooks, err
}

// DeleteWebhook drops a webhook and all that waits for it, or gives ErrNoWebhook.
// Its next lease takes it out of the index.
func (s *Store) DeleteWebhook(ctx context.Context, ref WebhookRef) error {
	k := keyspace(ref.Workspace)
	var deleted *redis.IntCmd
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		deleted = pipe.HDel(ctx, k.webhooks(), ref.ID)
		pipe.HDel(ctx, k.webhookCursors(), ref.ID)
		pipe.Unlink(ctx, k.webhookRetries(ref.ID))
		pipe.Unlink(ctx, k.webhookDeliveries(ref.ID))
	})
	if err == nil && deleted.Val() == 0 {
		return ErrNoWebhook
	}
	return err
}

// Deliveries gives a webhook's last attempts, or ErrNoWebhook.
func (s *Store) Deliveries(ctx context.Context, ref WebhookRef) (list schema.DeliveryList, err error) {
	k := keyspace(ref.Workspace)
	var known *redis.BoolCmd
	var waiting *redis.IntCmd
	var stored *redis.StringSliceCmd
	err = s.batch(ctx, func(pipe redis.Pipeliner) {
		known, waiting = pipe.HExists(ctx, k.webhooks(), ref.ID), pipe.ZCard(ctx, k.webhookRetries(ref.ID))
		stored = pipe.LRange(ctx, k.webhookDeliveries(ref.ID), 0, -1)
	})
	if err != nil || !known.Val() {
		return list, cmp.Or[error](err, ErrNoWebhook)
	}
	list = schema.DeliveryList{Deliveries: make([]schema.Delivery, len(stored.Val())), Waiting: waiting.Val()}
	for i, text := range stored.Val() {
		if err := decode(text, &list.Deliveries[i]); err != nil {
			return list, err
		}
	}
	return list, nil
}
