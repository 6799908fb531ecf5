package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// tableSizes are a usual page's rows, and ten times that.
var tableSizes = []int{50, 500}

// rigOperations are for contestants that are all rigs.
var rigOperations = []operation{
	{"navigate", 5, (*orders).navigate},
	{"a11y extract", 3, (*orders).extract},
	{"dom extract", 3, func(o *orders, ctx context.Context, c contestant) (time.Duration, error) {
		return o.read(func() (string, error) { return c.(browserRig).extract(ctx, "dom") })
	}},
	{"screenshot", 3, (*orders).screenshot},
	{"click", 5, (*orders).click},
	{"fill", 5, (*orders).fill},
}

// benchEngines times the verbs of Firefox and WebKit beside Chromium's.
func benchEngines(ctx context.Context, b *bench) error {
	requests := func(s site) []schema.OpenRequest {
		return []schema.OpenRequest{s.request(rig.Chromium), s.request(rig.Firefox), s.request(rig.WebKit)}
	}
	return b.raceRigs(ctx, requests, rigOperations, func(what string, times []time.Duration) {
		b.within("Firefox: "+what, times[1], "Chromium", times[0], target{})
		b.within("WebKit: "+what, times[2], "Chromium", times[0], target{})
	})
}

// benchRecording times what recording a Chromium adds to its actions.
func benchRecording(ctx context.Context, b *bench) error {
	requests := func(s site) []schema.OpenRequest {
		recorded := s.request(rig.Chromium)
		recorded.Record = true
		return []schema.OpenRequest{recorded, s.request(rig.Chromium)}
	}
	acts := []operation{{"click", 11, (*orders).click}, {"ten-step form", 7, (*orders).form}}
	return b.raceRigs(ctx, requests, acts, func(what string, times []time.Duration) {
		b.within("Recorded: "+what, times[0], "not recorded", times[1], target{})
	})
}

// raceRigs opens browsers, and tells of their times for each operation and size.
func (b *bench) raceRigs(ctx context.Context, requests func(site) []schema.OpenRequest, ops []operation, tell func(string, []time.Duration)) error {
	return withSite(ctx, http.HandlerFunc(serveOrders), func(s site) error {
		return b.withGate(ctx, s, func(up *stack.Up) error {
			var rigs []contestant
			var names []string
			for _, request := range requests(s) {
				opened, err := up.Admin.OpenReady(ctx, request, func(string) {})
				if err != nil {
					return err
				}
				rigs, names = append(rigs, browserRig{api: up.Agent, id: opened.ID}), append(names, string(request.Engine))
			}
			if err := quiet(ctx); err != nil {
				return err
			}
			for _, rows := range tableSizes {
				if err := b.race(ctx, field{names, rigs}, ops, fmt.Sprintf("%d rows", rows), &orders{site: s, rows: rows}, tell); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
