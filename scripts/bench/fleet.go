package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
)

const (
	smallFleet, largeFleet = 100, 10_000
	fleetWorkspaces        = 10
	// A window spans whole roll calls, so that every host reports equally in it.
	fleetWindow     = 2 * link.ReportInterval
	fleetWindows    = 3
	fleetRate       = 500
	fleetOpenRounds = 200
)

// fleetFigures are those of a fleet at one size.
type fleetFigures struct {
	p50, p99, open time.Duration
	// resting is the gateway's share of a core while it only hears reports.
	resting float64
}

// benchFleet offers the same load to a small fleet and then to a large one. They
// cannot take turns, since the large one's reports would slow the small one too.
func benchFleet(ctx context.Context, b *bench) error {
	return b.simulate(ctx, fleetWorkspaces, func(ctx context.Context, s *simulation) error {
		small, err := s.measure(ctx, smallFleet)
		if err != nil {
			return err
		}
		large, err := s.measure(ctx, largeFleet)
		if err != nil {
			return err
		}
		beside := fmt.Sprintf("%d rigs", smallFleet)
		compare := func(what string, large, small time.Duration, t target) {
			b.row(what, micros(large), beside+": "+micros(small), float64(large)/float64(small), "as long", t)
		}
		compare(fmt.Sprintf("Action, p99 at %d a second, %s rigs on simulated hosts", fleetRate, humanize.Comma(largeFleet)), large.p99, small.p99, target{atMost: 2})
		compare("Action, median", large.p50, small.p50, target{})
		compare("Open, median", large.open, small.open, target{})
		b.alone(fmt.Sprintf("Gateway CPU for the reports of %d hosts", len(s.hosts)), fmt.Sprintf("%.1f%% of a core", 100*large.resting))
		return nil
	})
}

func (s *simulation) measure(ctx context.Context, size int) (figures fleetFigures, err error) {
	if err := s.grow(ctx, size); err != nil {
		return figures, err
	}
	if err := pace.Sleep(ctx, link.ReportInterval); err != nil {
		return figures, err
	}
	if figures.resting, err = s.rest(ctx); err != nil {
		return figures, err
	}
	rolls, start := s.rolls(), time.Now()
	var p50s, p99s []time.Duration
	for range fleetWindows {
		times, err := s.offer(ctx)
		if err != nil {
			return figures, err
		}
		p50s, p99s = append(p50s, percentile(times, 50)), append(p99s, percentile(times, 99))
	}
	if heard, due := s.rolls()-rolls, len(s.hosts)*(int(time.Since(start)/link.ReportInterval)-1); heard < due {
		return figures, fmt.Errorf("hosts made %d roll calls where %d were due", heard, due)
	}
	opens, err := medians(fleetOpenRounds, func(round int) (time.Duration, error) {
		start := time.Now()
		r, err := s.open(ctx, round)
		took := time.Since(start)
		if err == nil {
			_, err = r.api.Close(ctx, r.ref.ID)
		}
		return took, err
	})
	if err != nil {
		return figures, err
	}
	figures.p50, figures.p99, figures.open = percentile(p50s, 50), percentile(p99s, 50), opens[0]
	return figures, s.checkLogs(ctx)
}

func (s *simulation) rest(ctx context.Context) (float64, error) {
	before, beforeErr := cpuTime(s.Gateway)
	err := pace.Sleep(ctx, link.ReportInterval)
	after, afterErr := cpuTime(s.Gateway)
	return float64(after-before) / float64(link.ReportInterval), errors.Join(beforeErr, err, afterErr)
}

// offer times actions on random rigs for a window. Each is sent when it is due,
// whether or not the last has been answered, so a stall counts for all that it holds up.
func (s *simulation) offer(ctx context.Context) ([]time.Duration, error) {
	const interval = time.Second / fleetRate
	times := make([]time.Duration, fleetWindow/interval)
	var actions errgroup.Group
	start := time.Now()
	for i := range times {
		time.Sleep(time.Until(start.Add(time.Duration(i) * interval)))
		sent := time.Now()
		actions.Go(func() error {
			err := s.act(s.URL(), s.rigs[rand.N(len(s.rigs))])
			times[i] = time.Since(sent)
			return err
		})
	}
	return times, errors.Join(actions.Wait(), context.Cause(ctx))
}

func (s *simulation) rolls() (total int) {
	for _, host := range s.hosts {
		host.mu.Lock()
		total += host.rolls
		host.mu.Unlock()
	}
	return total
}

func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100]
}
