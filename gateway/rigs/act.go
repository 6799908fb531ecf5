package rigs

import (
	"context"
	"errors"
	"fmt"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/hold"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// maxBatchResultBytes stops a batch whose results so far are this large.
const maxBatchResultBytes = 64 << 20

// Plan is a request's actions, parsed and not yet admitted.
type Plan struct {
	// Batch is set for {actions: […]}, even with one step.
	Batch bool

	service *Service
	caller  auth.Caller
	row     store.Rig
	actions []rig.Action
	attempt auth.Attempt
}

// Plan parses a request to act. The caller may come from Authenticator.Recall:
// its token is checked before anything runs, and before any refusal is told.
func (s *Service) Plan(ctx context.Context, caller auth.Caller, id string, body []byte, attempt auth.Attempt) (*Plan, error) {
	plan := &Plan{service: s, caller: caller, attempt: attempt}
	var err error
	if plan.row, err = s.recall(ctx, caller, id); err == nil {
		plan.actions, plan.Batch, err = rig.ParseActions(plan.row.Model().Kind, body)
	}
	for _, action := range plan.actions {
		if args, ok := action.Args.(*rig.CopyFileArgs); ok && err == nil {
			_, err = s.copyTarget(ctx, caller, plan.row, args)
		}
	}
	if err != nil && !rig.HasCode(err, rig.Unavailable) {
		if _, tokenErr := s.auth.Refresh(ctx, caller); tokenErr != nil {
			return nil, tokenErr
		}
	}
	return plan, err
}

// Step is an action with its audit row written.
type Step struct {
	service *Service
	caller  auth.Caller
	row     store.Rig
	action  rig.Action
	request link.ActRequest
	session *wire.Session
}

// Admit writes the row of action n and reaches the rig's host. If it fails
// after the row is written it gives the row's number too.
func (p *Plan) Admit(ctx context.Context, n int) (step *Step, seq int64, err error) {
	action, retry := p.actions[n], p.attempt.Step(n)
	if n == 0 {
		p.caller.Approved = schema.Approved{} // A plan that is used again needs another.
	}
	admission, err := p.append(ctx, n)
	if err != nil {
		return nil, admission.Seq, err
	}
	// A retry knows nothing of how the first attempt went.
	if step, err = p.step(ctx, action, admission, retry); err != nil && !admission.Repeated && !admission.Shared {
		p.service.record(ctx, p.row, admission.Seq, err)
	}
	return step, admission.Seq, err
}

func (p *Plan) step(ctx context.Context, action rig.Action, admission store.Admission, retry store.Retry) (*Step, error) {
	args, err := wire.Marshal(action.Args)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", action.Verb.Name, err)
	}
	session, err := p.service.fleet.Session(ctx, p.row)
	if err != nil {
		return nil, err
	}
	return &Step{service: p.service, caller: p.caller, row: p.row, action: action, session: session, request: link.ActRequest{
		Ref: p.row.Ref(), Seq: admission.Seq, Verb: action.Verb.Name, Args: args,
		Key: retry.Key, Fingerprint: retry.Fingerprint, Actor: actor(p.caller, admission), Extends: admission.Shared,
		Lineage: admission.Lineage, Entry: admission.Entry,
	}}, nil
}

func (p *Plan) append(ctx context.Context, n int) (store.Admission, error) {
	action := p.actions[n]
	for {
		if err := p.guard(ctx, n); err != nil {
			return store.Admission{}, err
		}
		keep := p.caller.Settings.LogCommands
		entry, err := p.service.entry(p.caller, p.row, action.Verb.Name, action.Access(), action.Args, keep)
		if err != nil {
			return store.Admission{}, err
		}
		entry.LogCommands, entry.Retry = &keep, p.attempt.Step(n)
		if p.caller.Kind == schema.Agent {
			entry.Guardrails = &p.caller.Settings.Guardrails.Stamp
		}
		if asked, ok := action.Args.(*rig.RequestControlArgs); ok {
			at := entry.At.UTC()
			entry.ControlRequest = &rig.ControlRequest{Reason: asked.Reason, By: entry.Principal, At: at, ExpiresAt: at.Add(rig.Seconds(asked.TimeoutS))}
		}
		if admission, err := p.service.append(ctx, p.row, entry); !errors.Is(err, store.ErrStale) {
			return admission, err
		}
		if p.caller, err = p.service.auth.Refresh(ctx, p.caller); err != nil {
			return store.Admission{}, err
		}
	}
}

// Run runs the action and gives its rig.Result as JSON. With a sink, output
// goes there as it is written.
func (s *Step) Run(ctx context.Context, sink wire.Sink) ([]byte, error) {
	var reply link.ActReply
	err := s.pursue(ctx, func() (err error) {
		switch args := s.action.Args.(type) {
		case *rig.CopyFileArgs:
			reply, err = s.copy(ctx, args)
		case *rig.InstallArgs:
			reply, err = s.install(ctx, args)
		default:
			s.request.Stream = sink != nil
			reply, err = link.Act.Receive(ctx, s.session, s.request, sink)
		}
		return err
	})
	if err = s.conclude(ctx, err); err == nil && !hold.Take(ctx, len(reply.Result)) {
		return nil, hold.ErrDropped
	}
	return reply.Result, err
}

// pursue calls send again, on a new session, for as long as the rig is moving.
func (s *Step) pursue(ctx context.Context, send func() error) error {
	for {
		err := send()
		if !link.IsMoving(err) {
			return err
		}
		if s.session, err = s.service.fleet.Chase(ctx, s.row); err != nil {
			return rig.AsError(err, rig.Unavailable) // The action is known not to have run.
		}
	}
}

// conclude records how the call ended, and words its error for the caller.
func (s *Step) conclude(ctx context.Context, err error) error {
	err = explain(err)
	if rig.HasCode(err, rig.NotFound) {
		// The rig may have ended since the row was written.
		if row, readErr := s.service.store.Rig(ctx, s.row.Ref()); readErr == nil && row.Over() {
			err = row.Refusal()
		}
	}
	if !s.request.Extends {
		s.service.record(ctx, s.row, s.request.Seq, err)
	}
	return err
}

// explain turns a call that got no answer into an error for the caller.
func explain(err error) error {
	if fleet.Unanswered(err) {
		return rig.Errorf(rig.OutcomeUnknown, "the link to the rig's host ended before it answered, so the action may or may not have run; "+
			"a retry with the same Idempotency-Key is safe, and the log will show the outcome")
	}
	return err
}

// Failure is the step at which a plan stopped.
type Failure struct {
	// Seq is 0 for a step that has no row.
	Seq    int64      `json:"seq,omitzero"`
	Action string     `json:"action"`
	Error  *rig.Error `json:"error"`
}

// Run runs the actions in order until one fails, and gives each rig.Result as JSON.
func (p *Plan) Run(ctx context.Context) (results [][]byte, failure *Failure) {
	return p.RunFrom(ctx, nil)
}

// RunFrom is Run for a plan whose first step may have been admitted.
func (p *Plan) RunFrom(ctx context.Context, first *Step) (results [][]byte, failure *Failure) {
	size := 0
	for n, action := range p.actions {
		if size > maxBatchResultBytes {
			return results, &Failure{Action: action.Verb.Name, Error: rig.Errorf(rig.TooLarge,
				"the results so far pass %d MiB, so this step did not run; send the rest in another batch", maxBatchResultBytes>>20)}
		}
		var result []byte
		var seq int64
		var err error
		step := first
		if n > 0 || first == nil {
			step, seq, err = p.Admit(ctx, n)
		} else {
			seq = first.request.Seq
		}
		if err == nil {
			result, err = step.Run(ctx, nil)
		}
		if err != nil {
			return results, &Failure{Seq: seq, Action: action.Verb.Name, Error: rig.AsError(err, rig.ActionFailed)}
		}
		results, size = append(results, result), size+len(result)
	}
	return results, nil
}
