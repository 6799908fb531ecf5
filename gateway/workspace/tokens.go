package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

// CreateToken makes a token that reaches no further than the caller's. Limits
// that the request leaves out are the caller's own.
func (s *Service) CreateToken(ctx context.Context, caller auth.Caller, request schema.TokenRequest, attempt auth.Attempt) (schema.NewToken, error) {
	if err := caller.RequireAdmin("create tokens"); err != nil {
		return schema.NewToken{}, err
	}
	token := schema.Token{
		WorkspaceID: caller.WorkspaceID, Name: request.Name, Kind: request.Kind, Role: request.Role,
		Space: cmp.Or(request.Space, caller.Space), ConversationID: cmp.Or(request.ConversationID, caller.ConversationID),
	}
	switch {
	case caller.ParentID != "":
		return schema.NewToken{}, rig.Errorf(rig.Forbidden, "a console session cannot make a token, which would outlast it; use the token that it came from")
	case strings.ContainsFunc(token.Name, unicode.IsControl):
		return schema.NewToken{}, rig.FieldError("name", "must not hold control characters")
	case caller.Kind == schema.Agent && token.Kind != schema.Agent:
		return schema.NewToken{}, auth.Forbid("kind", "must be agent, since an agent cannot make a person's token")
	case !caller.Reaches(token.Space, caller.ConversationID):
		return schema.NewToken{}, auth.Forbid("space", "must be that of the caller's own token")
	case !caller.Reaches(token.Space, token.ConversationID):
		return schema.NewToken{}, auth.Forbid("conversation_id", "must be that of the caller's own token")
	}
	if err := mayChangeTokens(caller, token.Space); err != nil {
		return schema.NewToken{}, err
	}
	var err error
	if token.MadeBy, err = s.Store.Makers(ctx, caller.Token); err != nil {
		return schema.NewToken{}, err
	}
	ticket, err := s.Store.Ticket(ctx, caller.WorkspaceID, attempt.Step(0))
	if err != nil {
		return schema.NewToken{}, err
	}
	token.ID, token.CreatedAt = ticket.ID("tok"), ticket.At
	if request.TTLS > 0 {
		token.ExpiresAt = ticket.At.Add(time.Duration(request.TTLS) * time.Second)
	}
	if caller.Kind == schema.Agent && !caller.ExpiresAt.IsZero() {
		if token.ExpiresAt = cmp.Or(token.ExpiresAt, caller.ExpiresAt); token.ExpiresAt.After(caller.ExpiresAt) {
			return schema.NewToken{}, auth.Forbid("ttl_s", "must not outlast the agent's own token, which ends at %s", caller.ExpiresAt.Format(time.RFC3339))
		}
	}
	return s.mint(ctx, token, attempt)
}

func (s *Service) mint(ctx context.Context, token schema.Token, attempt auth.Attempt) (schema.NewToken, error) {
	stored, bearer := s.Auth.Mint(token, attempt)
	works, err := s.Store.CreateToken(ctx, stored)
	if err == nil && !works {
		err = rig.FieldError("Idempotency-Key", "made a token that has since ended; use a new key for a new one")
	}
	return schema.NewToken{Token: token, Secret: bearer}, err
}

// Tokens gives a page of the tokens within the caller's reach, newest first.
// Console sessions are left out, since they end with the token that made them.
func (s *Service) Tokens(ctx context.Context, caller auth.Caller, page store.Page) ([]schema.Token, int64, error) {
	if err := caller.RequireAdmin("list tokens"); err != nil {
		return nil, 0, err
	}
	return s.Store.Tokens(ctx, caller.WorkspaceID, page, func(token schema.Token) bool {
		return token.ParentID == "" && caller.Reaches(token.Space, token.ConversationID)
	})
}

// RevokeToken ends a token, with its links and its open sockets, and unless
// keepMade the tokens that stem from it.
func (s *Service) RevokeToken(ctx context.Context, caller auth.Caller, id string, keepMade bool) error {
	if err := caller.RequireAdmin("revoke tokens"); err != nil {
		return err
	}
	token, _, err := s.Store.Token(ctx, caller.WorkspaceID, id)
	switch {
	case errors.Is(err, store.ErrToken), err == nil && !caller.Reaches(token.Space, token.ConversationID):
		return rig.Errorf(rig.NotFound, "there is no such token")
	case err != nil:
		return err
	case caller.Kind == schema.Agent && token.Kind != schema.Agent:
		return rig.Errorf(rig.Forbidden, "an agent cannot revoke a person's token")
	case caller.Kind == schema.Agent && keepMade:
		return auth.Forbid("keep_made", "is for people, since an agent could use it to outlive its token")
	}
	if err := mayChangeTokens(caller, token.Space); err != nil {
		return err
	}
	if keepMade {
		return s.Store.RevokeToken(ctx, caller.WorkspaceID, id)
	}
	if caller.Kind == schema.Agent {
		return s.Store.RevokeLine(ctx, caller.WorkspaceID, id, func(schema.Token) bool { return false })
	}
	// A person never locks the workspace's admins out unawares.
	own := cmp.Or(caller.ParentID, caller.ID)
	if id == own {
		if made, err := s.Store.TokensMadeBy(ctx, caller.WorkspaceID, id); err != nil || len(made) > 0 {
			return cmp.Or[error](err, rig.FieldError("keep_made", "must be true for a token to revoke itself while those that it made work; to end them too, revoke it with another admin's token"))
		}
	}
	return s.Store.RevokeLine(ctx, caller.WorkspaceID, id, func(made schema.Token) bool {
		return slices.Contains(caller.MadeBy, id) && (made.ID == own || slices.Contains(made.MadeBy, own))
	})
}
