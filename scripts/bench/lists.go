package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/gateway/client"
)

const (
	listRounds          = 11
	usualRigs, usualLog = 100, 1000
)

// benchLists reads whole lists through the Go client, page after page.
func benchLists(ctx context.Context, b *bench) error {
	return b.simulate(ctx, 1, func(ctx context.Context, s *simulation) error {
		api := s.tenants[0].api
		var rigs []time.Duration
		for _, size := range []int{usualRigs, 10 * usualRigs} {
			if err := s.grow(ctx, size); err != nil {
				return err
			}
			times, err := medians(listRounds, listTrial(api.Rigs(ctx, client.Filter{}), size))
			if err != nil {
				return err
			}
			rigs = append(rigs, times[0])
		}
		b.tenfold("List %d rigs", usualRigs, rigs[0], rigs[1])
		if err := besideDecoding(&b.report, api.Rigs(ctx, client.Filter{}), rigs[1]); err != nil {
			return err
		}

		short, long := s.rigs[0], s.rigs[1]
		var actions errgroup.Group
		actions.SetLimit(actionCallers)
		for r, rows := range map[tenantRig]int{short: usualLog, long: 10 * usualLog} {
			for range rows {
				actions.Go(func() error { return s.act(s.URL(), r) })
			}
		}
		if err := actions.Wait(); err != nil {
			return err
		}
		logs, err := medians(listRounds, listTrial(api.Log(ctx, short.ref.ID), usualLog), listTrial(api.Log(ctx, long.ref.ID), 10*usualLog))
		if err != nil {
			return err
		}
		b.tenfold("Read a log of %d rows", usualLog, logs[0], logs[1])
		return besideDecoding(&b.report, api.Log(ctx, long.ref.ID), logs[1])
	})
}

func listTrial[Item any](list iter.Seq2[Item, error], size int) trial {
	return timed(func(int) error {
		items, err := client.Collect(list)
		return expect(strconv.Itoa(len(items)), strconv.Itoa(size), err)
	})
}

// besideDecoding adds the floor of a list's time, which is the client's own work.
func besideDecoding[Item any](r *report, list iter.Seq2[Item, error], ours time.Duration) error {
	items, listErr := client.Collect(list)
	encoded, err := json.Marshal(items)
	if err := errors.Join(listErr, err); err != nil {
		return err
	}
	times, err := medians(listRounds, timed(func(int) error { return json.Unmarshal(encoded, new([]Item)) }))
	if err == nil {
		r.within("", ours, "decoding its JSON", times[0], target{})
	}
	return err
}

// tenfold compares a job with one ten times its size. The title has a %d for that size.
func (r *report) tenfold(title string, size int, usual, large time.Duration) {
	r.within(fmt.Sprintf(title, 10*size), large, strconv.Itoa(size), usual, target{})
}
