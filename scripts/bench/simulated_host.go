package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	rigsPerHost = 100
	// hostSlots leaves a full host room for the opens that are timed.
	hostSlots = 128
	// outcomesPerReport is where a shim stops waiting for the next roll call.
	outcomesPerReport = 2000
)

// simulatedHost is a shim with no machines. It answers at once, and reports
// what a shim would: each change at once, and every outcome and rig at roll calls.
type simulatedHost struct {
	name, address string
	gateway       *wire.Session
	urgent        chan struct{}

	mu       sync.Mutex // guards the rest
	rigs     map[link.Ref]*simulatedRig
	statuses []link.Status
	outcomes []link.Outcome
	rolls    int
}

type simulatedRig struct {
	lineage string
	actions int
}

func (h *simulatedHost) mux() wire.Mux {
	mux := wire.Mux{}
	link.Open.Handle(mux, func(_ context.Context, request link.OpenRequest, _ *wire.Stream) (link.Status, error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if len(h.rigs) == hostSlots {
			return link.Status{}, rig.Errorf(rig.NoCapacity, "the host is full")
		}
		h.rigs[request.Ref] = &simulatedRig{lineage: request.Keepsake.Lineage}
		return h.changeLocked(link.Status{Ref: request.Ref, Revision: 1, Phase: rig.Ready}), nil
	})
	link.Close.Handle(mux, func(_ context.Context, request link.CloseRequest, _ *wire.Stream) (link.Status, error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.rigs, request.Ref)
		return h.changeLocked(link.Status{Ref: request.Ref, Revision: 2, Phase: rig.Closed, CloseReason: request.Reason}), nil
	})
	link.Act.Handle(mux, func(_ context.Context, request link.ActRequest, _ *wire.Stream) (link.ActReply, error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.outcomes = append(h.outcomes, link.Outcome{Ref: request.Ref, Seq: request.Seq, Outcome: rig.OutcomeOK}); len(h.outcomes) == outcomesPerReport {
			h.hurry()
		}
		result, err := h.performLocked(request.Ref, request.Seq)
		return link.ActReply{Result: result}, err
	})
	return mux
}

func (h *simulatedHost) performLocked(ref link.Ref, seq int64) ([]byte, error) {
	held := h.rigs[ref]
	if held == nil {
		return nil, rig.Errorf(rig.NotFound, "the host has no rig %s", ref.ID)
	}
	held.actions++
	return fmt.Appendf(nil, `{"seq":%d,"action":"exec","text":%q,"data":{"exit_code":0,"stdout":%q,"stderr":"","truncated":false,"timed_out":false}}`,
		seq, ref.ID, firstOutput), nil
}

func (h *simulatedHost) changeLocked(status link.Status) link.Status {
	h.statuses = append(h.statuses, status)
	h.hurry()
	return status
}

func (h *simulatedHost) hurry() {
	select {
	case h.urgent <- struct{}{}:
	default:
	}
}

// keepReporting starts at a moment of its own, as hosts do.
func (h *simulatedHost) keepReporting(ctx context.Context) error {
	err := pace.Sleep(ctx, rand.N(link.ReportInterval))
	for rolls := time.Tick(link.ReportInterval); err == nil; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-rolls:
			err = h.report(ctx, true)
		case <-h.urgent:
			err = h.report(ctx, false)
		}
	}
	return err
}

func (h *simulatedHost) report(ctx context.Context, roll bool) error {
	_, err := link.Report.Call(ctx, h.gateway, h.nextReport(roll))
	return err
}

func (h *simulatedHost) nextReport(roll bool) link.HostReport {
	h.mu.Lock()
	defer h.mu.Unlock()
	const backend = "simulated"
	each := terminalModel.Defaults().Size.MemoryMB
	report := link.HostReport{Roll: roll, Statuses: h.statuses, Outcomes: h.outcomes, Host: link.Host{
		Address: h.address, Boot: "first", Rigs: len(h.rigs), MemoryMB: hostSlots * each, FreeMemoryMB: (hostSlots - len(h.rigs)) * each,
		Offers: []link.Offer{{Model: terminalModel, Backend: backend, Isolation: rig.IsolationVM, EgressEnforced: true}},
		Cached: []link.Cached{{Model: terminalModel, Backend: backend}},
	}}
	h.statuses, h.outcomes = nil, nil
	if roll {
		h.rolls++
		report.Lineages = map[string][]link.Ref{}
		for ref, held := range h.rigs {
			report.Live, report.Lineages[held.lineage] = append(report.Live, ref), append(report.Lineages[held.lineage], ref)
		}
	}
	return report
}
