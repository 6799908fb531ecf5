package shim

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/wire"
)

func (s *Shim) act(ctx context.Context, request link.ActRequest, stream *wire.Stream) (link.ActReply, error) {
	in, err := s.rigs.find(request.Ref)
	if err != nil {
		return link.ActReply{}, err
	}
	if err := in.witnessAct(request); err != nil {
		return link.ActReply{}, err
	}
	if request.Extends && request.Key == "" {
		result, err := in.perform(ctx, request, stream)
		return link.ActReply{Result: result}, err
	}
	result, err := in.ledger.once(ctx, request, func() ([]byte, error) { return s.performAndReport(ctx, in, request, stream) })
	return link.ActReply{Result: result}, err
}

func (s *Shim) performAndReport(ctx context.Context, in *instance, request link.ActRequest, stream *wire.Stream) ([]byte, error) {
	result, err := in.perform(ctx, request, stream)
	if link.IsMoving(err) {
		// From a call that it made. Passed on, it would say that the action had not run.
		err = rig.Errorf(rig.Unavailable, "a rig that the action needed was moving to another host; send the action again")
	}
	outcome := link.Outcome{Ref: request.Ref, Seq: request.Seq, Outcome: rig.Outcome(err)}
	in.journal.addOutcome(outcome)
	// A gateway that is waiting records this too, unless it has died meanwhile.
	s.outbox.addOutcome(outcome)
	return result, err
}

// perform runs an action and gives its result as JSON.
func (in *instance) perform(ctx context.Context, request link.ActRequest, stream *wire.Stream) (_ []byte, err error) {
	verb, err := rig.FindVerb(in.request.Model.Kind, request.Verb)
	if err != nil {
		return nil, err
	}
	defer countAction(in.request.Model.Kind, verb.Name, time.Now(), &err)
	if request.Live && request.Actor.Control.Holder != request.Actor.ID {
		return nil, rig.Errorf(rig.Forbidden, "your control has ended; take it again before sending input")
	}
	call := surface.Call{Action: rig.Action{Verb: verb, Args: verb.NewArgs()}, Live: request.Live}
	// What was sent in private may start, or still print, after privacy has ended.
	if !request.Actor.Control.Private {
		call.Feed = in.cast.NewFeed()
	}
	if err := wire.Unmarshal(request.Args, call.Action.Args); err != nil {
		return nil, fmt.Errorf("decode arguments: %w", err)
	}
	// The result takes room until the call that carries it has ended too.
	carrying := ctx
	ctx, leave := in.room.Enter(ctx)
	defer func() { context.AfterFunc(carrying, leave) }()
	if !request.Stream && !request.Attended || request.Key != "" {
		ctx = context.WithoutCancel(ctx)
	}
	var result rig.Result
	err = in.useAs(ctx, request.Actor, call.Action.Access(), func(ctx context.Context, m *machine.Machine) (err error) {
		if call.Env, err = in.environment(ctx, m); err != nil {
			return err
		}
		if request.Stream {
			call.Output = func(channel wire.Channel, data []byte) error {
				// Whether a lost reader ends the action is up to ctx.
				_ = unlessDone(ctx, func() error { return stream.Send(channel, data) })
				return nil
			}
		}
		result, err = in.runVerb(ctx, m, request.Actor, call, stream)
		return err
	})
	if err != nil {
		return nil, err
	}
	if size := result.Display; size != nil {
		in.update(func(s *link.Status) {
			if s.Display == nil || *s.Display != *size {
				s.Display = size
			}
		})
	}
	result.Seq, result.Action = request.Seq, verb.Name
	result.Notes = append(in.fence.notes(request.Actor), result.Notes...)
	if result.Data == nil {
		result.Data = struct{}{}
	}
	// Summaries may quote a guest's file names, which need not be UTF-8.
	return json.Marshal(result, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}
