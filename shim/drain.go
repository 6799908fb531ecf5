package shim

import (
	"context"
	"log/slog"
	"time"
)

// Drain makes the host take no new rigs. Run returns once those that it has
// have ended, and closes any that are left at the deadline. Of several
// deadlines the earliest stands.
func (s *Shim) Drain(deadline time.Time) {
	if s.rigs.drain(deadline) {
		slog.Info("draining", "until", deadline)
		s.outbox.hurry()
	}
}

// awaitDrained returns when a drain is over, or ctx ends.
func (s *Shim) awaitDrained(ctx context.Context) {
	for {
		var overdue <-chan time.Time
		if held, deadline := s.rigs.load(); !deadline.IsZero() {
			if held == 0 {
				return
			}
			overdue = time.After(time.Until(deadline))
		}
		select {
		case <-s.rigs.changed:
		case <-overdue:
			return
		case <-ctx.Done():
			return
		}
	}
}

// Memory gives the bytes free for rigs, and what would be free with no machine running.
func (s *Shim) Memory() (free, total uint64) {
	return s.capacity.free(), min(s.capacity.budget, s.capacity.maxConfigured)
}
