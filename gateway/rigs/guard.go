package rigs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/gateway/vault"
	"github.com/rigs/rigs/shim/rig"
)

// maxApprovalBytes is the largest call that a person is asked to read.
const maxApprovalBytes = 256 << 10

// Call is something that guardrails may stop.
type Call struct {
	Action  string      `json:"action"`
	Classes []rig.Class `json:"-"`
	// Args points to a struct tagged for rig.Redactor. Its JSON must have all that decides what the call does.
	Args any `json:"args"`
	// Retry lets a repeat share the approval. Set it only if a repeat does nothing new.
	Retry store.Retry `json:"-"`
	// Unaskable, if set, says why no approval can be asked for, and what to do.
	Unaskable string `json:"-"`
}

// Permit holds an agent to the guardrails as they are now, and logs a refusal.
// Several calls pass or fail as one. If they need an approval it spends it, and
// the rows of the caller that it gives then name the approver. For a call that
// has no rig, row has only a Space and a ConversationID.
func (s *Service) Permit(ctx context.Context, caller auth.Caller, row store.Rig, calls ...Call) (auth.Caller, error) {
	return s.permit(ctx, caller, row, []store.Rig{row}, calls)
}

func (s *Service) permit(ctx context.Context, caller auth.Caller, row store.Rig, logs []store.Rig, calls []Call) (auth.Caller, error) {
	if caller.Kind != schema.Agent {
		return caller, nil
	}
	caller, err := s.auth.Refresh(ctx, caller)
	if err != nil {
		return caller, err
	}
	caller.Approved = schema.Approved{}
	guardrails := caller.Settings.Guardrails
	rule, call := schema.RuleAllow, calls[0]
	for _, next := range calls {
		if its := guardrails.Decide(row.Space, next.Classes...); its.Stricter(rule) {
			rule, call = its, next
		}
	}
	switch {
	case rule == schema.RuleAllow:
		return caller, nil
	case rule == schema.RuleDeny:
		err = denial(guardrails, row.Space, call)
	case call.Unaskable != "":
		err = rig.Errorf(rig.Forbidden, "%s needs an approval, but %s", call.Action, call.Unaskable)
	default:
		caller.Approved, err = s.ask(ctx, caller, row, calls)
	}
	if err != nil && !rig.HasCode(err, rig.Unavailable) {
		for _, row := range logs {
			s.note(ctx, caller, row, call, err)
		}
	}
	return caller, err
}

// ruled gives the classes of the calls that have a rule.
func ruled(guardrails schema.Guardrails, space string, rule schema.Rule, calls ...Call) []rig.Class {
	return slices.DeleteFunc(slices.Clone(rig.Classes), func(class rig.Class) bool {
		return guardrails.Decide(space, class) != rule || !slices.ContainsFunc(calls, func(call Call) bool { return slices.Contains(call.Classes, class) })
	})
}

func denial(guardrails schema.Guardrails, space string, call Call) error {
	if guardrails.ReadOnly || guardrails.Spaces[space].ReadOnly {
		return rig.Errorf(rig.Forbidden, "%s is refused, since agents are read-only here; only a person can use a rig, or change that", call.Action)
	}
	return rig.Errorf(rig.Forbidden, "%s is refused, since the guardrails deny %s; only a person can change them",
		call.Action, ruled(guardrails, space, schema.RuleDeny, call)[0])
}

// ask fails unless it has spent an approval of exactly these calls.
func (s *Service) ask(ctx context.Context, caller auth.Caller, row store.Rig, calls []Call) (schema.Approved, error) {
	wanted, err := s.draft(caller, row, calls)
	if err == nil && row.ID != "" {
		// Nobody is asked about a rig that has ended.
		if row, err = s.store.Rig(ctx, row.Ref()); err == nil && row.Over() {
			err = row.Refusal()
		}
	}
	if err != nil {
		return schema.Approved{}, err
	}
	found, err := s.store.Ask(ctx, wanted, calls[0].Retry)
	if rig.HasCode(err, rig.RateLimited) {
		// Reading them frees the places of those whose rigs have ended.
		if _, err = s.recentApprovals(ctx, caller.WorkspaceID); err == nil {
			found, err = s.store.Ask(ctx, wanted, calls[0].Retry)
		}
	}
	if err != nil {
		return schema.Approved{}, err
	}
	if found.Status == schema.ApprovalUsed {
		return schema.Approved{ApprovalID: found.ID, ApprovedBy: found.AnsweredBy}, nil
	}
	refusal := rig.Errorf(rig.ApprovalRequired, "a person must approve this call, and nothing has run; "+
		"wait with GET /v1/approvals/%s?wait=60, then send the same call again, unchanged", found.ID)
	if found.Status == schema.ApprovalDenied {
		refusal = rig.Errorf(rig.Forbidden, "%s denied this call", found.AnsweredBy)
		if found.Reason != "" {
			refusal.Detail += ": " + found.Reason
		}
	}
	refusal.ApprovalID = found.ID
	return schema.Approved{ApprovalID: found.ID}, refusal
}

func (s *Service) draft(caller auth.Caller, row store.Rig, calls []Call) (store.Approval, error) {
	// These semantics keep a text that was given as empty, and drop flags that were not given.
	steps, err := json.Marshal(calls, json.Deterministic(true), jsonv1.OmitEmptyWithLegacySemantics(true))
	if err != nil {
		return store.Approval{}, fmt.Errorf("encode call: %w", err)
	}
	if len(steps) > maxApprovalBytes {
		return store.Approval{}, rig.Errorf(rig.TooLarge, "this call needs an approval, and one shows at most %d KiB; send it in smaller parts", maxApprovalBytes>>10)
	}
	guardrails := caller.Settings.Guardrails
	approval := store.Approval{
		Approval: schema.Approval{
			ID: "apr-" + strings.ToLower(rand.Text()[:16]), Principal: caller.Principal(), TokenID: caller.ID,
			RigID: row.ID, ConversationID: row.ConversationID, Space: row.Space,
			Classes: ruled(guardrails, row.Space, schema.RuleAsk, calls...), CreatedAt: time.Now().UTC().Truncate(time.Millisecond),
		},
		Workspace: caller.WorkspaceID, TTLS: guardrails.ApprovalTTLS,
		Digest: s.auth.Audit.Sum("approval", caller.WorkspaceID, caller.Actor(), row.ID, row.Space, row.ConversationID, string(steps)),
	}
	for _, call := range calls {
		approval.Actions = append(approval.Actions, call.Action)
	}
	approval.Sealed = vault.Seal(s.auth.Vault, steps, sealBinding(approval))
	return approval, nil
}

// sealBinding keeps one approval's call from being shown as another's.
func sealBinding(a store.Approval) []byte {
	return fmt.Appendf(nil, "approval %q %q %q", a.Workspace, a.ID, a.Digest)
}

// note writes a finished row, if there is a rig to take it. The call's own
// answer matters more than a failure here.
func (s *Service) note(ctx context.Context, caller auth.Caller, row store.Rig, call Call, outcome error) {
	if row.ID == "" {
		return
	}
	entry, err := s.entry(caller, row, call.Action, rig.Unfenced, call.Args, caller.Settings.LogCommands)
	if err == nil {
		var admission store.Admission
		entry.Outcome = rig.Outcome(outcome)
		if admission, err = s.appendAnyway(ctx, row, entry); err == nil {
			err = s.witness(ctx, row, admission)
		}
	}
	if err != nil && !rig.HasCode(err, rig.RigClosed) && !rig.HasCode(err, rig.RateLimited) && !errors.Is(err, store.ErrNoRig) {
		slog.Warn("log guarded call", "rig", row.ID, "action", call.Action, "error", err)
	}
}

// noteApproved is for a call that has no row unless a person approved it.
func (s *Service) noteApproved(ctx context.Context, caller auth.Caller, call Call, rows ...store.Rig) {
	if caller.Approved.ApprovedBy != "" {
		for _, row := range rows {
			s.note(ctx, caller, row, call, nil)
		}
	}
}

// Recheck is for a connection that Permit let the caller make. It fails once the
// token has ended, or an agent's guardrails are stricter than the caller knows them.
func (s *Service) Recheck(ctx context.Context, caller auth.Caller, id string, classes []rig.Class) error {
	now, err := s.auth.Refresh(ctx, caller)
	if err != nil || caller.Kind != schema.Agent {
		return err
	}
	row, err := s.recall(ctx, caller, id)
	if err != nil {
		return err
	}
	for _, class := range classes {
		if now.Settings.Guardrails.Decide(row.Space, class).Stricter(caller.Settings.Guardrails.Decide(row.Space, class)) {
			return rig.Errorf(rig.Forbidden, "the guardrails for %s have become stricter", class)
		}
	}
	return nil
}
