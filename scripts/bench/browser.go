package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
)

// The contestants, in the order of their times.
var contestantNames = []string{"Rigs", "Playwright MCP", "agent-browser", "raw CDP"}

// benchBrowser times each operation for Rigs, its peers and raw CDP.
func benchBrowser(ctx context.Context, b *bench) error {
	return withSite(ctx, http.HandlerFunc(serveOrders), func(s site) error {
		return b.withBrowserRig(ctx, s, func(up *stack.Up, id string) error {
			return b.withPeers(ctx, func(peers ...contestant) error {
				if err := quiet(ctx); err != nil {
					return err
				}
				ours := browserRig{api: up.Agent, id: id}
				toll, err := b.timeToll(ctx, ours)
				if err != nil {
					return err
				}
				all := field{contestantNames, append([]contestant{ours}, peers...)}
				tell := func(what string, times []time.Duration) { b.compare(what, times, toll) }
				if err := b.race(ctx, all, operations, "small page", &orders{site: s, rows: 10}, tell); err != nil {
					return err
				}
				return b.race(ctx, all, operations, "large page", &orders{site: s, rows: 500}, tell)
			})
		})
	})
}

// emptyAction crosses the gateway, the log and the link, and asks the guest nothing.
var emptyAction = client.Action{Verb: "wait", Args: object{"duration": 0}}

// timeToll gives what any action costs after a pause, as the operations have.
func (b *bench) timeToll(ctx context.Context, r browserRig) (time.Duration, error) {
	const rounds = 31
	act := timed(func(int) error {
		_, err := r.api.Act(ctx, r.id, emptyAction, nil)
		return err
	})
	times, err := medians(rounds, func(round int) (time.Duration, error) {
		offBeat()
		return act(round)
	})
	if err != nil {
		return 0, err
	}
	b.alone("An empty action: the gateway, the log and the link", millis(times[0]))
	return times[0], nil
}

// withPeers runs work on the peers and raw CDP, each with a browser of the rig's version.
func (b *bench) withPeers(ctx context.Context, work func(...contestant) error) (err error) {
	version, err := packedVersion(ctx)
	if err != nil {
		return err
	}
	stop := func(end func() error) { err = errors.Join(err, end()) }
	var browsers [3]*hostChromium
	for i := range browsers {
		if browsers[i], err = b.startChromium(ctx); err != nil {
			return err
		}
		defer stop(browsers[i].Stop)
		if browsers[i].version != version {
			return fmt.Errorf("the host has Chromium %s and the pack has %s; upgrade the older", browsers[i].version, version)
		}
	}
	fmt.Printf("\nChromium %s in the rig, and %s for its peers\n", version, browsers[0].version)
	mcp, err := b.startPlaywright(ctx, browsers[0])
	if err != nil {
		return err
	}
	defer stop(mcp.stop)
	cli, err := b.startAgentBrowser(ctx, browsers[1])
	if err != nil {
		return err
	}
	defer stop(cli.stop)
	floor, err := startRawCDP(ctx, browsers[2])
	if err != nil {
		return err
	}
	defer stop(floor.stop)
	return work(mcp, cli, floor)
}

// field is the contestants of a race, and their names.
type field struct {
	names       []string
	contestants []contestant
}

func (b *bench) race(ctx context.Context, all field, ops []operation, size string, page *orders, tell func(string, []time.Duration)) error {
	for _, op := range ops {
		what := op.name + ", " + size
		if !b.only.MatchString(what) {
			continue
		}
		trials := make([]trial, len(all.contestants))
		for i, c := range all.contestants {
			if err := c.perform(ctx, page.open()); err != nil {
				return fmt.Errorf("%s: %w", all.names[i], err)
			}
			trials[i] = func(int) (time.Duration, error) {
				took, err := page.try(ctx, c, op)
				if err != nil {
					return 0, fmt.Errorf("%s: %s: %w", what, all.names[i], err)
				}
				return took, nil
			}
		}
		times, err := medians(op.rounds, trials...)
		if err != nil {
			return err
		}
		tell(what, times)
	}
	return nil
}

// compare asks for twice the faster peer's speed, or for nearly the floor's
// where not even that is twice as fast. No logged action can beat the floor and the toll.
func (b *bench) compare(what string, times []time.Duration, toll time.Duration) {
	ours, floor, faster, slower := times[0], times[3], 1, 2
	if times[slower] < times[faster] {
		faster, slower = slower, faster
	}
	toPeer, toFloor := target{atLeast: 2}, target{}
	if 2*floor > times[faster] && 2*ours > times[faster] {
		toFloor = target{atMost: 1.15}
	}
	b.faster(what, ours, contestantNames[faster], times[faster], toPeer)
	b.faster("", ours, contestantNames[slower], times[slower], target{})
	b.within("", ours, contestantNames[3], floor, toFloor)
	b.within("", ours, "raw CDP and an empty action", floor+toll, target{})
}

// offBeat lets a browser finish drawing, and starts the next call anywhere
// between two frames.
func offBeat() {
	const frame = time.Second / 60
	time.Sleep(frame + rand.N(frame)) //nolint:gosec // no secret
}
