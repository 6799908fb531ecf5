package fleet

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/rigs/rigs/shim/link"
)

// sweepsPerLease is how many sweeps in a row must find a host silent.
const sweepsPerLease = int(link.Lease / link.ReportInterval)

// silence counts the sweeps since a host's last report. Counting them, and not
// reading a clock, means that time in which this gateway was stopped,
// suspended or unable to write to Redis is never held against a host.
type silence struct {
	since  time.Time
	sweeps int
}

// KeepLeases fails the rigs of hosts that stop reporting, until ctx ends.
func (f *Fleet) KeepLeases(ctx context.Context) {
	ticker := time.NewTicker(link.ReportInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := errors.Join(f.sweep(ctx), f.hangUpRemoved(ctx)); err != nil {
				slog.Debug("sweep hosts", "error", err)
			}
		}
	}
}

func (f *Fleet) sweep(ctx context.Context) error {
	before := f.silences
	f.silences = nil
	if err := f.store.ProbeLeases(ctx); err != nil {
		return err
	}
	hosts, err := f.store.Hosts(ctx)
	if err != nil {
		return err
	}
	silences := make(map[string]silence, len(hosts))
	for _, host := range hosts {
		current := silence{since: host.SeenAt}
		if last := before[host.ID]; last.since.Equal(host.SeenAt) {
			current.sweeps = last.sweeps + 1
		}
		if current.sweeps < sweepsPerLease {
			silences[host.ID] = current
			continue
		}
		if !host.Leaving {
			slog.Warn("a host's lease lapsed", "host", host.ID)
		}
		if err := f.writeOff(ctx, host.ID, "its host stopped reporting"); err != nil {
			return err
		}
	}
	f.silences = silences
	return nil
}

// writeOff fails a host's rigs and forgets it.
func (f *Fleet) writeOff(ctx context.Context, host, cause string) error {
	placements, err := f.store.Placements(ctx, host)
	if err != nil {
		return err
	}
	for _, placement := range placements {
		if err := f.fail(ctx, host, placement.Rig, cause); err != nil {
			return err
		}
	}
	return f.store.ForgetHost(ctx, host)
}
