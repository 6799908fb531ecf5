package rigs

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/events"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

// renewalsPerLease lets a renewal or two fail.
const renewalsPerLease = 3

// TakeControl gives a person control of a rig, or renews it. Once it succeeds,
// no one else's input reaches the rig. A link's lane is the caller's to check.
func (s *Service) TakeControl(ctx context.Context, caller auth.Caller, id string, request schema.TakeRequest) (store.Rig, error) {
	row, admission, err := s.order(ctx, caller, id, store.Take, request.Private)
	if err != nil {
		return row, err
	}
	outcome := s.fleet.DeliverControl(ctx, row, admission.Control)
	if err = outcome; err != nil && !rig.HasCode(err, rig.RigClosed) {
		outcome = rig.Errorf(rig.OutcomeUnknown, "%v", err)
		err = rig.Errorf(rig.Unavailable, "control is yours, but others' actions may still be running; repeat the request: %v", err)
	}
	if admission.Seq != 0 {
		s.record(ctx, row, admission.Seq, outcome)
	}
	if err != nil {
		return row, err
	}
	if row, err = s.store.Rig(ctx, row.Ref()); err == nil && admission.Control.Private {
		row.PrivateNote = privateNotes[s.fleet.Purged(ctx, row)]
	}
	return row, err
}

var privateNotes = map[link.Purge]string{
	link.CodeMayRun:  "Code that an agent started in this rig may still be running, and can record what you type. Type secrets only if you trust it.",
	link.CodeRemoved: "Code had been run in this browser, so its tabs were loaded afresh. Check the address before you type.",
}

// ReleaseControl hands control back, and may be repeated. An admin's token,
// but never a link, also ends another person's control.
func (s *Service) ReleaseControl(ctx context.Context, caller auth.Caller, id string) (store.Rig, error) {
	order := store.Release
	if caller.Role == schema.Admin && !caller.ByLink {
		order = store.Force
	}
	row, admission, err := s.order(ctx, caller, id, order, nil)
	if err != nil {
		return row, err
	}
	// The next action or roll call tells a shim that misses this.
	if err := s.fleet.DeliverControl(ctx, row, admission.Control); err != nil {
		slog.Warn("deliver control", "rig", row.ID, "error", err)
	}
	return s.store.Rig(ctx, row.Ref())
}

func (s *Service) order(ctx context.Context, caller auth.Caller, id string, order store.Order, private *bool) (store.Rig, store.Admission, error) {
	row, err := s.recall(ctx, caller, id)
	if err != nil {
		return row, store.Admission{}, err
	}
	if caller.Kind != schema.Human {
		return row, store.Admission{}, rig.Errorf(rig.Forbidden, "only a person takes or hands back control; an agent asks for one with request_control")
	}
	by := store.Claimant{Token: caller.Token, Actor: caller.Actor(), Principal: caller.Principal(), Private: private, Lease: lease(caller)}
	admission, err := s.admit(ctx, row, func() (store.Admission, error) { return s.store.ChangeControl(ctx, row.Ref(), order, by) })
	if err == nil && order != store.Renew {
		err = s.witness(ctx, row, admission)
	}
	if rig.HasCode(err, rig.ControlHeld) {
		err = rig.Errorf(rig.ControlHeld, "%s holds control of this rig; they can hand it back, or an admin can end it", admission.Control.Name)
	}
	return row, admission, err
}

func lease(caller auth.Caller) time.Duration {
	return time.Duration(caller.Settings.ControlLeaseS) * time.Second
}

// Attend is for an open socket. It calls changed with the rig as it is, and
// again after each of its events. On the control lane it keeps renewing the
// caller's control. It returns when ctx ends or changed fails.
//
// Events travel beside a takeover's answer and can arrive after it, so only the
// shim's own Control can say whether a frame is private.
func (s *Service) Attend(ctx context.Context, caller auth.Caller, id string, lane schema.Lane, changed func(store.Rig) error) error {
	subscription, err := s.Events(ctx, caller, nil)
	for rig.HasCode(err, rig.Unavailable) {
		if err = pace.Sleep(ctx, maxPoll); err == nil {
			subscription, err = s.Events(ctx, caller, nil)
		}
	}
	if err != nil {
		return err
	}
	defer subscription.Close()
	renewal := time.NewTicker(lease(caller) / renewalsPerLease)
	defer renewal.Stop()
	var row store.Rig
	for outdated := true; ; {
		if outdated {
			if row, err = s.Get(ctx, caller, id); err == nil {
				outdated, err = false, changed(row)
			}
			if err != nil && (!outdated || !rig.HasCode(err, rig.Unavailable)) {
				return err
			}
		}
		news, err := subscription.Next(ctx, renewal.C)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			_ = pace.Sleep(ctx, maxPoll) // An outage of Redis ends no socket.
		}
		outdated = outdated || slices.ContainsFunc(news, func(event store.Event) bool { return event.RigID == id })
		if len(news) == 0 && lane == schema.LaneControl && row.Control.Holder == caller.Actor() {
			_, _, _ = s.order(ctx, caller, id, store.Renew, nil) // Failing to renew is what lets control lapse.
		}
	}
}

// Events listens to all of the caller's workspace, after a place or from now on.
func (s *Service) Events(ctx context.Context, caller auth.Caller, after *store.EventID) (*events.Subscription, error) {
	return s.events.Subscribe(ctx, caller.WorkspaceID, after)
}
