package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/gateway/e2e/stack"
)

const (
	actionRounds  = 9
	actionWindow  = 1500 * time.Millisecond
	actionCallers = 64
	soloRounds    = 2000
)

// benchActions floods a gateway and a bare handler in turn. They share Redis and
// a simulated host, since a real machine would hide both.
func benchActions(ctx context.Context, b *bench) error {
	return b.simulate(ctx, 1, func(ctx context.Context, s *simulation) (err error) {
		if err := s.grow(ctx, rigsPerHost); err != nil {
			return err
		}
		first := s.rigs[0]
		setup := bareSetup{RedisURL: s.RedisURL(), Workspace: first.ref.Workspace, TokenID: first.token.ID, Host: first.host.name, Secret: []byte(rand.Text() + rand.Text())}
		if setup.Address, err = bareHost(ctx, setup, first.host); err != nil {
			return err
		}
		return withChild(ctx, bareCommand, setup, func(bare *stack.Daemon, address string) error {
			if err := b.compareActions(ctx, s, &flood{server: s.Gateway, base: s.URL()}, &flood{server: bare, base: address}); err != nil {
				return err
			}
			return s.checkLogs(ctx)
		})
	})
}

func (b *bench) compareActions(ctx context.Context, s *simulation, ours, bare *flood) error {
	const beside = "bare Fiber handler"
	each, err := medians(actionRounds, ours.trial(ctx, s), bare.trial(ctx, s))
	if err != nil {
		return err
	}
	b.row(fmt.Sprintf("Actions a second, %d callers, simulated host", actionCallers), fmt.Sprintf("%.0f", 1/each[0].Seconds()),
		fmt.Sprintf("%s: %.0f", beside, 1/each[1].Seconds()), float64(each[1])/float64(each[0]), "as many", target{atLeast: 0.7})
	compare := func(what string, ours, theirs time.Duration) {
		b.row(what, micros(ours), beside+": "+micros(theirs), float64(ours)/float64(theirs), "as much", target{})
	}
	compare("The server's own CPU for each", ours.cpu/time.Duration(ours.actions), bare.cpu/time.Duration(bare.actions))
	solo := func(f *flood) trial {
		return timed(func(round int) error { return s.act(f.base, s.rigs[round%len(s.rigs)]) })
	}
	if each, err = medians(soloRounds, solo(ours), solo(bare)); err == nil {
		compare("Time for one action, alone", each[0], each[1])
	}
	return err
}

// flood is a server, and what it has done under load so far.
type flood struct {
	server  *stack.Daemon
	base    string
	actions int64
	cpu     time.Duration
}

// trial keeps the server busy for a window, and gives the time between answers.
func (f *flood) trial(ctx context.Context, s *simulation) trial {
	return func(int) (time.Duration, error) {
		var callers errgroup.Group
		var sent atomic.Int64
		before, beforeErr := cpuTime(f.server)
		start := time.Now()
		for range actionCallers {
			callers.Go(func() (err error) {
				for more := true; more && err == nil; more = time.Since(start) < actionWindow {
					err = s.act(f.base, s.rigs[int(sent.Add(1))%len(s.rigs)])
				}
				return err
			})
		}
		err := callers.Wait()
		took := time.Since(start)
		after, afterErr := cpuTime(f.server)
		f.actions, f.cpu = f.actions+sent.Load(), f.cpu+after-before
		return took / time.Duration(sent.Load()), errors.Join(err, beforeErr, afterErr, context.Cause(ctx))
	}
}

func micros(d time.Duration) string { return fmt.Sprintf("%d µs", d.Microseconds()) }
