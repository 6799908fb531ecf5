package store

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/rig"
)

const (
	ticketLife = 24 * time.Hour
	nonceBytes = 16
)

var ticketScript = script("ticket")

// Retry identifies a request that may be sent again. The zero Retry is one
// that came with no Idempotency-Key.
type Retry struct {
	// Key is a digest of the caller and its Idempotency-Key.
	Key string
	// Fingerprint is a digest of the body.
	Fingerprint string
}

func keyReused() error {
	return rig.FieldError("Idempotency-Key", "was already used with another body; use a new key for a new request")
}

// Ticket is what a creation takes from chance and the clock. Every retry gets
// the same one, and so makes the same thing.
type Ticket struct {
	Nonce       string
	At          time.Time
	Fingerprint string
}

// ID gives an id such as "rig-k3j5…".
func (t Ticket) ID(prefix string) string { return prefix + "-" + t.Nonce }

// Ticket issues a ticket, or finds the one that retry had. The operator's
// requests have no workspace.
func (s *Store) Ticket(ctx context.Context, workspace string, retry Retry) (Ticket, error) {
	ticket := Ticket{
		Nonce:       strings.ToLower(rand.Text()[:nonceBytes]),
		At:          time.Now().UTC().Truncate(time.Millisecond),
		Fingerprint: retry.Fingerprint,
	}
	if retry.Key == "" {
		return ticket, nil
	}
	keys := []string{keyspace(workspace).ticket(retry.Key)}
	stored, err := ticketScript.Run(ctx, s.redis, keys, encode(ticket), ticketLife.Milliseconds()).Text()
	if err != nil {
		return Ticket{}, failure(err)
	}
	if err := decode(stored, &ticket); err != nil {
		return Ticket{}, err
	}
	if ticket.Fingerprint != retry.Fingerprint {
		return Ticket{}, keyReused()
	}
	return ticket, nil
}
