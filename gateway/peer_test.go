package gateway_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

type (
	openFunc = func(context.Context, link.OpenRequest) (link.Status, error)
	actFunc  = func(context.Context, link.ActRequest, *wire.Stream) error
)

// peer is the shim's end of the real link, with scripted answers and no machines.
type peer struct {
	*world
	identity *certs.Identity
	dialer   *link.Dialer
	host     link.Host
	stop     func()
	stage    *stage

	// reporting keeps a heartbeat from overtaking the report after it.
	reporting sync.Mutex
	heartbeat func(context.Context)

	mu      sync.Mutex
	onOpen  openFunc
	onAct   actFunc
	secrets link.Secrets
	// padding lengthens the text of every result.
	padding int
	// onInput sees terminal input before it is echoed.
	onInput func()
	opened  []link.OpenRequest
	acted   []link.ActRequest
	egress  map[link.Ref]link.Egress
	control link.Control
	// memory, if set, answers every recall.
	memory *link.Memory
	// arrived answers link.Continue.
	arrived link.Status
}

var (
	terminal = rig.Model{Kind: rig.Terminal}
	offers   = []link.Offer{
		{Model: terminal, Backend: "qemu-kvm", Isolation: rig.IsolationVM, EgressEnforced: true},
		{Model: terminal, Backend: "runc", Isolation: rig.IsolationContainer, EgressEnforced: true},
		{Model: rig.Model{Kind: rig.Browser, Engine: rig.Chromium}, Backend: "qemu-kvm", Isolation: rig.IsolationVM},
		{Model: rig.Model{Kind: rig.Browser, Engine: rig.Firefox}, Backend: "qemu-kvm", Isolation: rig.IsolationVM},
	}
)

func (w *world) addPeer(name string, freeMB int) *peer {
	p := &peer{world: w, stage: newStage(), identity: must(w.authority.Issue(certs.Shim, name)), egress: map[link.Ref]link.Egress{}}
	p.dialer = link.NewDialer(p.identity, certs.Gateway)
	w.t.Cleanup(p.dialer.Close)
	p.host = link.Host{Address: "127.0.0.1:0", Boot: "first", Offers: offers, FreeMemoryMB: freeMB}
	p.start()
	p.roll()
	background(w.t, p.keepLease)
	return p
}

// keepLease repeats what the host last said of itself, as a slow test outlasts a lease.
func (p *peer) keepLease(ctx context.Context) error {
	const interval = link.Lease / 6
	for pace.Sleep(ctx, interval) == nil {
		brief, cancel := context.WithTimeout(ctx, interval)
		p.reporting.Lock()
		p.heartbeat(brief)
		p.reporting.Unlock()
		cancel()
	}
	return nil
}

func (p *peer) start() {
	mux := wire.Mux{}
	link.Open.Handle(mux, p.open)
	link.Fork.Handle(mux, p.fork)
	link.Close.Handle(mux, p.close)
	link.Act.Handle(mux, p.act)
	link.SetEgress.Handle(mux, p.setEgress)
	link.SetSecrets.Handle(mux, p.setSecrets)
	link.Terminal.Handle(mux, p.terminal)
	link.Watch.Handle(mux, p.stage.serve)
	link.SetControl.Handle(mux, p.setControl)
	link.Witness.Handle(mux, func(context.Context, link.Write, *wire.Stream) (bool, error) { return true, nil })
	link.Recall.Handle(mux, p.recall)
	link.Continue.Handle(mux, p.continueRig)
	link.Denied.Handle(mux, func(context.Context, link.Ref, *wire.Stream) ([]rig.Denial, error) {
		return []rig.Denial{{Name: "refused.example", Count: 1}}, nil
	})
	listener := listen(p.host.Address)
	p.host.Address = listener.Addr().String()
	p.stop = background(p.t, func(ctx context.Context) error { return link.Serve(ctx, listener, p.identity, certs.Gateway, mux) })
}

func locked[T any](p *peer, read func() T) T {
	p.mu.Lock()
	defer p.mu.Unlock()
	return read()
}

func (p *peer) scriptOpen(f openFunc) { locked(p, func() any { p.onOpen = f; return nil }) }
func (p *peer) scriptAct(f actFunc)   { locked(p, func() any { p.onAct = f; return nil }) }

func (p *peer) opens() []link.OpenRequest {
	return locked(p, func() []link.OpenRequest { return slices.Clone(p.opened) })
}

func (p *peer) acts() []link.ActRequest {
	return locked(p, func() []link.ActRequest { return slices.Clone(p.acted) })
}

func (p *peer) held() []link.Ref {
	return locked(p, func() []link.Ref { return slices.Collect(maps.Keys(p.egress)) })
}

func (p *peer) allowlist(r rig.Rig) link.Egress {
	return locked(p, func() link.Egress { return p.egress[ref(r)] })
}

func (p *peer) open(ctx context.Context, request link.OpenRequest, _ *wire.Stream) (status link.Status, err error) {
	status = link.Status{Revision: 2, Phase: rig.Ready}
	if script := locked(p, func() openFunc { return p.onOpen }); script != nil {
		if status, err = script(ctx, request); err != nil {
			return status, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opened, p.egress[request.Ref], status.Ref = append(p.opened, request), request.Egress, request.Ref
	return status, nil
}

func (p *peer) close(_ context.Context, request link.CloseRequest, _ *wire.Stream) (link.Status, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.egress[request.Ref]; !ok {
		return link.Status{}, rig.Errorf(rig.NotFound, "no such rig")
	}
	delete(p.egress, request.Ref)
	return link.Status{Ref: request.Ref, Revision: 100, Phase: rig.Closed, CloseReason: request.Reason}, nil
}

func (p *peer) act(ctx context.Context, request link.ActRequest, stream *wire.Stream) (link.ActReply, error) {
	script := locked(p, func() actFunc { p.acted = append(p.acted, request); return p.onAct })
	if script != nil {
		if err := script(ctx, request, stream); err != nil {
			return link.ActReply{}, err
		}
	}
	text := "done" + strings.Repeat(".", locked(p, func() int { return p.padding }))
	return link.ActReply{Result: fmt.Appendf(nil, `{"seq":%d,"action":%q,"text":"%s","data":{"big":9007199254740993}}`, request.Seq, request.Verb, text)}, nil
}

func (p *peer) setEgress(_ context.Context, request link.SetEgressRequest, _ *wire.Stream) (wire.None, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if request.Egress.Revision > p.egress[request.Ref].Revision {
		p.egress[request.Ref] = request.Egress
	}
	return wire.None{}, nil
}

func (p *peer) setControl(_ context.Context, request link.SetControlRequest, _ *wire.Stream) (wire.None, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if request.Control.Epoch > p.control.Epoch {
		p.control = request.Control
		p.stage.SetControl(p.control)
	}
	return wire.None{}, nil
}

// recall by default remembers nothing but how a rig was opened.
func (p *peer) recall(_ context.Context, to link.Standing, _ *wire.Stream) (link.Memory, error) {
	if memory := locked(p, func() *link.Memory { return p.memory }); memory != nil {
		return *memory, nil
	}
	for _, request := range p.opens() {
		if request.Ref == to.Ref {
			return link.Memory{Origin: request.Keepsake.Origin, Egress: request.Keepsake.Egress, Status: link.Status{Revision: 2, Phase: rig.Ready}}, nil
		}
	}
	return link.Memory{}, rig.Errorf(rig.NotFound, "no such rig")
}

func (p *peer) controlled() link.Control { return locked(p, func() link.Control { return p.control }) }

// terminal prints its size, echoes its input, and exits with 7 on "exit".
func (p *peer) terminal(_ context.Context, request link.TerminalRequest, stream *wire.Stream) (link.TerminalExit, error) {
	_, err := fmt.Fprintf(stream, "%dx%d", request.Cols, request.Rows)
	for err == nil {
		channel, data, recvErr := stream.Recv()
		if recvErr != nil {
			return link.TerminalExit{}, io.ErrUnexpectedEOF
		}
		if cols, rows, _ := wire.ParseResize(data); channel == wire.Resize {
			data = fmt.Appendf(nil, "%dx%d", cols, rows)
		} else if see := locked(p, func() func() { return p.onInput }); see != nil {
			see()
		}
		if string(data) == "exit" {
			return link.TerminalExit{ExitCode: 7}, nil
		}
		_, err = stream.Write(data)
	}
	return link.TerminalExit{}, err
}

func (p *peer) report(report link.HostReport) link.ReportAck {
	p.t.Helper()
	p.reporting.Lock()
	defer p.reporting.Unlock()
	host, address := p.host, p.gateway.link
	send := func(ctx context.Context, report link.HostReport) (link.ReportAck, error) {
		session, err := p.dialer.Session(ctx, address, "")
		if err != nil {
			return link.ReportAck{}, err
		}
		report.Host = host
		return link.Report.Call(ctx, session, report)
	}
	// A test may have stopped the gateway or Redis, or removed the host.
	p.heartbeat = func(ctx context.Context) { _, _ = send(ctx, link.HostReport{}) }
	ack, err := send(p.t.Context(), report)
	if err != nil {
		p.t.Fatal(err)
	}
	return ack
}

func (p *peer) roll() link.ReportAck { return p.report(link.HostReport{Roll: true, Live: p.held()}) }

func (p *peer) status(r rig.Rig, revision int64, phase rig.Phase, reason rig.CloseReason) {
	p.report(link.HostReport{Statuses: []link.Status{{Ref: ref(r), Revision: revision, Phase: phase, CloseReason: reason}}})
}

// hang makes actions wait to be cancelled, and tells when one starts and ends.
func (p *peer) hang() (started, cancelled chan struct{}) {
	started, cancelled = make(chan struct{}, 1), make(chan struct{}, 1)
	p.scriptAct(func(ctx context.Context, _ link.ActRequest, _ *wire.Stream) error {
		started <- struct{}{}
		<-ctx.Done()
		cancelled <- struct{}{}
		return ctx.Err()
	})
	return started, cancelled
}

func ref(r rig.Rig) link.Ref { return link.Ref{Workspace: r.WorkspaceID, ID: r.ID} }

func background(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}
