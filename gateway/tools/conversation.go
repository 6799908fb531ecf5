package tools

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// openWait covers a restore, and a short queue for capacity.
	openWait  = 2 * time.Second
	startPoll = 100 * time.Millisecond
	// startLimit covers building a pack under emulation.
	startLimit = 30 * time.Minute
)

const sharedNote = "No conversation is named, so all who use this token share this rig. For one of your own, pass the same new conversation_id on every call."

// conversation gives that of a call whose argument is asked. It reports whether
// nothing named one, so that it is the whole token's.
func (c *call) conversation(asked string) (id string, shared bool, err error) {
	fixed := cmp.Or(c.Conversation, c.Caller.ConversationID)
	if !c.Caller.Reaches(c.Caller.Space, cmp.Or(asked, fixed)) {
		return "", false, auth.Forbid("conversation_id", "must be %q, to which this token is limited", c.Caller.ConversationID)
	}
	if fixed != "" && asked != "" && asked != fixed {
		return "", false, rig.FieldError("conversation_id", "is set by the connection; leave it out")
	}
	if id = cmp.Or(fixed, asked, c.Session); id != "" {
		return id, false, nil
	}
	return c.Caller.ID, true, nil
}

func (u *using) chooseSlot() error {
	conversation, shared, err := u.conversation(u.where.ConversationID)
	if shared && u.Suggest != nil {
		return rig.FieldError("conversation_id", "is required, since this connection has no session; pass %q on this call and every later one", u.Suggest())
	}
	if shared {
		u.answer.Notes = append(u.answer.Notes, sharedNote)
	}
	u.slot = store.Slot{Workspace: u.Caller.WorkspaceID, Space: u.Caller.Space, Conversation: conversation, Model: u.openRequest().Model()}
	return err
}

func (u *using) openRequest() *schema.OpenRequest {
	surface, exec := u.surface.kind.Surface()
	return &schema.OpenRequest{Surface: surface, Exec: &exec, Engine: u.where.Engine, Profile: u.where.Profile, ConversationID: u.slot.Conversation}
}

// fillSlot finds the conversation's rig or opens one. It refuses, once, to put
// a new rig in the place of one that the agent believes it still has.
func (u *using) fillSlot(ctx context.Context) (err error) {
	if u.answer.RigID, err = u.store.Holder(ctx, u.slot); err != nil {
		return err
	}
	if u.answer.RigID == "" {
		if err := u.checkLast(ctx); err != nil {
			return err
		}
		u.report(fmt.Sprintf("Starting the %s", u.surface.kind))
		// A call that gives up leaves the rig starting, for the next to find.
		ctx = context.WithoutCancel(ctx)
		row, _, err := u.rigs.Open(ctx, u.Caller, *u.openRequest(), openWait, auth.Attempt{})
		if err != nil {
			return err
		}
		u.answer.RigID = row.ID
		holds := "nothing from earlier calls"
		if row.Profile != "" {
			holds = "the profile's sign-ins"
		}
		u.answer.Notes = append(u.answer.Notes, fmt.Sprintf("Opened %s, a new %s rig with %s.", row.ID, u.surface.kind, holds))
	}
	if err := u.store.NoteUsed(ctx, u.slot, u.answer.RigID); err != nil {
		return err
	}
	u.holders.Add(u.slot, u.answer.RigID)
	return nil
}

// checkLast fails if the rig that was last used ended without anyone's asking.
func (u *using) checkLast(ctx context.Context) error {
	id, err := u.store.TakeUsed(ctx, u.slot)
	if id == "" {
		return err
	}
	last, err := u.rigs.Get(ctx, u.Caller, id)
	if err != nil {
		return rig.Errorf(rig.RigClosed, "rig %s has ended", id)
	}
	if !last.Over() || last.CloseReason == rig.Requested || last.CloseReason == rig.ConversationEnded {
		return nil
	}
	return last.Refusal()
}

func (u *using) awaitReady(ctx context.Context) error {
	for giveUp := time.Now().Add(startLimit); ; {
		row, err := u.rigs.Get(ctx, u.Caller, u.answer.RigID)
		if err == nil {
			err = u.checkModel(row.Model())
		}
		if err != nil {
			return err
		}
		if row.Phase != rig.Provisioning || time.Now().After(giveUp) {
			u.report("")
			return cmp.Or(row.Refusal(), u.checkProfile(ctx, row.Profile))
		}
		u.report(fmt.Sprintf("Starting the %s: %s", u.surface.kind, row.Detail))
		if err := pace.Sleep(ctx, startPoll); err != nil {
			return err
		}
	}
}

func (c *call) report(step string) {
	if c.Progress != nil {
		c.Progress(step)
	}
}
