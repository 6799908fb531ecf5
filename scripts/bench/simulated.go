package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// raisedRate is the most that an operator can allow, each minute.
	raisedRate    = 10_000_000
	parallelOpens = 16
	// maxCallers outlasts a stall of a whole window.
	maxCallers  = 4096
	checkedLogs = 10
	execBody    = `{"action":"exec","command":"` + firstCommand + `"}`
)

// simulation is a real gateway and Redis in front of simulated hosts.
type simulation struct {
	*stack.Fleet
	dir     string
	tenants []tenant
	hosts   map[string]*simulatedHost
	rigs    []tenantRig
	// callers is lighter than the Go client, which leaves the processors to the servers.
	callers fasthttp.Client
	// fail ends the run.
	fail context.CancelCauseFunc
}

// tenant is a workspace's agent.
type tenant struct {
	api   *client.Client
	token schema.NewToken
}

type tenantRig struct {
	*tenant
	ref  link.Ref
	host *simulatedHost
}

// simulate runs work on a fleet that has workspaces, and no host yet.
func (b *bench) simulate(ctx context.Context, workspaces int, work func(context.Context, *simulation) error) (err error) {
	s := &simulation{hosts: map[string]*simulatedHost{}, callers: fasthttp.Client{MaxConnsPerHost: maxCallers}}
	if s.dir, err = os.MkdirTemp(b.scratch, "fleet"); err != nil {
		return err
	}
	if s.Fleet, err = b.binaries.Hostless(ctx, s.dir); err != nil {
		return err
	}
	ctx, s.fail = context.WithCancelCause(ctx)
	for err == nil && len(s.tenants) < workspaces {
		err = s.addTenant(ctx)
	}
	if err == nil {
		err = work(ctx, s)
	}
	err = errors.Join(err, context.Cause(ctx))
	s.fail(nil)
	s.callers.CloseIdleConnections()
	return errors.Join(err, s.Stop())
}

func (s *simulation) addTenant(ctx context.Context) error {
	workspace, err := s.Operator.CreateWorkspace(ctx, "tenant")
	if err != nil {
		return err
	}
	if _, err := s.Operator.ChangeLimits(ctx, workspace.ID, schema.LimitsChange{OpensPerMinute: new(raisedRate), ActionsPerMinute: new(raisedRate)}); err != nil {
		return err
	}
	token, err := s.Operator.WithToken(workspace.AdminToken).CreateToken(ctx, schema.TokenRequest{Name: "agent", Kind: schema.Agent})
	s.tenants = append(s.tenants, tenant{s.Operator.WithToken(token.Secret), token})
	return err
}

// addHost joins a host by a token. It serves and reports until ctx ends.
func (s *simulation) addHost(ctx context.Context) error {
	name := fmt.Sprintf("host-%d", len(s.hosts))
	created, err := s.Operator.CreateJoinToken(ctx, schema.JoinTokenRequest{})
	if err != nil {
		return err
	}
	token, err := link.ParseJoinToken(created.Secret)
	if err != nil {
		return err
	}
	identity, err := link.Join(ctx, []string{s.Link()}, token, name, filepath.Join(s.dir, name+".pem"))
	if err != nil {
		return err
	}
	dialer := link.NewDialer(identity, certs.Gateway)
	context.AfterFunc(ctx, dialer.Close)
	gateway, err := dialer.Session(ctx, s.Link(), "")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	host := &simulatedHost{name: name, address: listener.Addr().String(), gateway: gateway, urgent: make(chan struct{}, 1), rigs: map[link.Ref]*simulatedRig{}}
	s.hosts[name] = host
	go func() { s.fail(link.Serve(ctx, listener, identity, certs.Gateway, host.mux())) }()
	go func() { s.fail(host.keepReporting(ctx)) }()
	return host.report(ctx, false)
}

// grow adds hosts, and opens rigs until there are size of them.
func (s *simulation) grow(ctx context.Context, size int) error {
	for len(s.hosts)*rigsPerHost < size {
		if err := s.addHost(ctx); err != nil {
			return err
		}
	}
	added := make([]tenantRig, size-len(s.rigs))
	opens, ctx := errgroup.WithContext(ctx)
	opens.SetLimit(parallelOpens)
	for i := range added {
		opens.Go(func() (err error) {
			added[i], err = s.open(ctx, i)
			return err
		})
	}
	err := opens.Wait()
	s.rigs = append(s.rigs, added...)
	return err
}

func (s *simulation) open(ctx context.Context, turn int) (tenantRig, error) {
	owner := &s.tenants[turn%len(s.tenants)]
	opened, err := owner.api.Open(ctx, schema.OpenRequest{Surface: "terminal"}, openWaitS)
	return tenantRig{owner, link.Ref{Workspace: opened.WorkspaceID, ID: opened.ID}, s.hosts[opened.Host]}, expect(string(opened.Phase), string(rig.Ready), err)
}

// act posts an action to the server at base, and checks that this rig's host answered.
func (s *simulation) act(base string, r tenantRig) error {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.SetRequestURI(base + "/v1/rigs/" + r.ref.ID + "/actions")
	request.Header.SetMethod(fasthttp.MethodPost)
	request.Header.SetContentType("application/json")
	request.Header.Set("Authorization", "Bearer "+r.token.Secret)
	request.Header.Set("Idempotency-Key", rand.Text())
	request.SetBodyString(execBody)
	if err := s.callers.Do(request, response); err != nil {
		return err
	}
	if response.StatusCode() != fasthttp.StatusOK || !bytes.Contains(response.Body(), []byte(r.ref.ID)) {
		return fmt.Errorf("act on %s: got %d %s", r.ref.ID, response.StatusCode(), response.Body())
	}
	return nil
}

// checkLogs wants, in a sample of rigs, a completed row for each action that ran.
func (s *simulation) checkLogs(ctx context.Context) error {
	for i := range checkedLogs {
		r, rows := s.rigs[i*len(s.rigs)/checkedLogs], 0
		for entry, err := range r.api.Log(ctx, r.ref.ID) {
			if err := expect(entry.Outcome, rig.OutcomeOK, err); err != nil {
				return fmt.Errorf("read the log of %s: %w", r.ref.ID, err)
			}
			rows++
		}
		r.host.mu.Lock()
		ran := r.host.rigs[r.ref].actions
		r.host.mu.Unlock()
		if rows != ran {
			return fmt.Errorf("%s ran %d actions and logged %d", r.ref.ID, ran, rows)
		}
	}
	return nil
}
