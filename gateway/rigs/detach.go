package rigs

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// Private reports whether the step is input in private, which has no number of
// its own and must raise no event.
func (s *Step) Private() bool {
	actor := s.request.Actor
	return s.request.Extends || actor.Control.Private && actor.Control.Holder == actor.ID
}

// Detachable reports whether the step can go on without this gateway. A copy or
// an install passes through it.
func (s *Step) Detachable() bool {
	_, copies := s.action.Args.(*rig.CopyFileArgs)
	_, installs := s.action.Args.(*rig.InstallArgs)
	return !copies && !installs
}

// Detach returns once the shim has the action. The shim reports its outcome.
func (s *Step) Detach(ctx context.Context) error {
	// The shim keeps the results of keyed actions.
	s.request.Key = cmp.Or(s.request.Key, rand.Text())
	err := s.pursue(ctx, func() error {
		_, err := link.Detach.Call(ctx, s.session, s.request)
		return err
	})
	if err != nil {
		return s.conclude(ctx, err)
	}
	return nil
}

// Attend is Detach for work that needs this gateway, and begins with the step.
// It calls run once the shim awaits the answer, which for a repeat may be never,
// and returns when run has. It fails only if it has not called run.
func (s *Step) Attend(ctx context.Context, run func(context.Context) ([]byte, link.Kept)) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	began := false
	err := s.pursue(ctx, func() error {
		call, err := link.Keep.Open(ctx, s.session, link.KeepRequest{Ref: s.row.Ref(), Seq: s.request.Seq, Actor: s.request.Actor})
		if err != nil {
			return err
		}
		_, err = call.Wait(func(wire.Channel, []byte) error {
			began = true
			running.Go(func() {
				defer func() { _ = call.CloseSend() }() // The shim reports an answer that ends early.
				answer, kept := run(ctx)
				if _, err := call.Write(answer); err == nil {
					if body, err := wire.Marshal(kept); err == nil {
						_ = call.Send(wire.Part, body)
					}
				}
			})
			return nil
		})
		return err
	})
	if err != nil && !began {
		return s.conclude(ctx, err)
	}
	return nil
}

// Collect gives what Step.Run would have for a detached action, or nil if it
// still runs after wait. Only its sender can read it, or an admin if an agent sent it.
func (s *Service) Collect(ctx context.Context, caller auth.Caller, id string, seq int64, wait time.Duration) ([]byte, error) {
	row, err := s.Get(ctx, caller, id)
	if err == nil {
		err = row.Refusal()
	}
	if err != nil {
		return nil, err
	}
	request := link.CollectRequest{Ref: row.Ref(), Seq: seq, Actor: caller.Actor(), AnyAgent: caller.Role == schema.Admin, Wait: wait}
	var reply link.ActReply
	err = s.fleet.Pursue(ctx, row, func(session *wire.Session) (err error) {
		reply, err = link.Collect.Call(ctx, session, request)
		return err
	})
	if fleet.Unanswered(err) {
		return nil, rig.Errorf(rig.Unavailable, "the rig's host did not answer; ask again")
	}
	// The token may have ended during the wait.
	if wait > 0 {
		if _, err := s.auth.Refresh(ctx, caller); err != nil {
			return nil, err
		}
	}
	return reply.Result, err
}
