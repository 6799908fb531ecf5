package shim

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const (
	reportTimeout = 5 * time.Second
	// reportRetry is short, so that a restarted gateway soon has a host again.
	reportRetry = 250 * time.Millisecond
)

// reporter keeps the host's lease and empties its outbox, through any gateway.
type reporter struct {
	shim   *Shim
	link   Link
	boot   string
	dialer *link.Dialer
	// gateway indexes the one that answered last.
	gateway int
}

// run reports until ctx ends, or fails once the host has been removed.
func (r *reporter) run(ctx context.Context) error {
	var nextRoll time.Time
	failing := false
	for ctx.Err() == nil {
		roll := !time.Now().Before(nextRoll)
		more, err := r.report(ctx, roll, false)
		if rig.HasCode(err, rig.Forbidden) {
			return err
		}
		if (err != nil) != failing && ctx.Err() == nil {
			if failing = err != nil; failing {
				slog.Warn("no gateway takes this host's reports; its rigs keep running", "error", err)
			} else {
				slog.Info("a gateway takes this host's reports again")
			}
		}
		pause, urgent := reportRetry, r.shim.outbox.urgent
		switch {
		case err != nil:
			urgent = nil
		case more:
			pause = 0
		default:
			if roll {
				nextRoll = time.Now().Add(link.ReportInterval)
			}
			pause = time.Until(nextRoll)
		}
		select {
		case <-ctx.Done():
		case <-urgent:
		case <-time.After(pause):
		}
	}
	return nil
}

// leave sends what is left, and tells the fleet to place nothing more here.
func (r *reporter) leave(ctx context.Context) {
	for more := true; more; {
		var err error
		if more, err = r.report(ctx, false, true); err != nil {
			slog.Warn("no gateway heard that this host stopped; its rigs will be marked failed", "error", err)
		}
	}
}

func (r *reporter) report(ctx context.Context, roll, leaving bool) (more bool, err error) {
	s := r.shim
	report := link.HostReport{Roll: roll, Host: r.describe(leaving), Renew: roll && r.link.Identity.Due()}
	if roll {
		report.Live, report.Epochs, report.Lineages = s.rigs.refs(), s.rigs.epochs(), s.rigs.lineages()
	}
	s.outbox.fill(&report)
	ack, err := r.send(ctx, report)
	if err != nil {
		return false, err
	}
	r.heed(ack)
	if r.link.Registered != nil {
		r.link.Registered()
		r.link.Registered = nil
	}
	for _, status := range report.Statuses {
		if status.Phase.Ended() {
			s.rigs.retire(status)
		}
	}
	for _, request := range ack.Close {
		if in, err := s.rigs.find(request.Ref); err == nil {
			in.close(request.Reason)
		}
	}
	more = s.outbox.acknowledge(report)
	if roll {
		s.heedRestoration(ack.Restoration)
	}
	return more, nil
}

// send tries each gateway once.
func (r *reporter) send(ctx context.Context, report link.HostReport) (link.ReportAck, error) {
	var failures error
	for range r.link.Gateways {
		ack, err := r.sendTo(ctx, r.link.Gateways[r.gateway], report)
		if err == nil || rig.HasCode(err, rig.Forbidden) {
			return ack, err
		}
		failures = errors.Join(failures, err)
		r.gateway = (r.gateway + 1) % len(r.link.Gateways)
	}
	return link.ReportAck{}, failures
}

func (r *reporter) sendTo(ctx context.Context, address string, report link.HostReport) (link.ReportAck, error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	session, err := r.dialer.Session(ctx, address, "")
	if err != nil {
		return link.ReportAck{}, err
	}
	return link.Report.Call(ctx, session, report)
}
