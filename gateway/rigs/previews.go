package rigs

import (
	"context"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// CreatePreview makes a link to one port of a terminal.
func (s *Service) CreatePreview(ctx context.Context, caller auth.Caller, id string, request schema.LinkRequest, attempt auth.Attempt) (store.Preview, error) {
	row, err := s.terminal(ctx, caller, id)
	if err != nil {
		return store.Preview{}, err
	}
	preview, err := s.auth.NewPreview(caller, row.Ref(), request, attempt)
	if err != nil {
		return preview, err
	}
	use := portUse{Port: preview.Port, Preview: preview.ID, TTLS: request.TTLS, Subject: request.Subject}
	err = s.usePort(ctx, caller, row, "create_preview", rig.Unfenced, use, func(link.Actor) (err error) {
		preview, err = s.store.CreatePreview(ctx, preview)
		return err
	})
	return preview, err
}

// NotePreviewUse writes a row for a visit, under the token that made the link.
func (s *Service) NotePreviewUse(ctx context.Context, preview store.Preview) error {
	token, _, err := s.store.Token(ctx, preview.Rig.Workspace, preview.Minter)
	if err != nil {
		return err
	}
	visitor := auth.Caller{Token: token, Subject: "visitor"}
	row, err := s.recall(ctx, visitor, preview.Rig.ID)
	if err == nil {
		s.note(ctx, visitor, row, Call{Action: "use_preview", Args: &portUse{Port: preview.Port, Preview: preview.ID}}, nil)
	}
	return err
}

// Previews lists a terminal's preview links.
func (s *Service) Previews(ctx context.Context, caller auth.Caller, id string) ([]store.Preview, error) {
	row, err := s.terminal(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	return s.store.Previews(ctx, row.Ref())
}

// RevokePreview ends a link. Any person who reaches the rig may.
func (s *Service) RevokePreview(ctx context.Context, caller auth.Caller, id, previewID string) error {
	row, err := s.terminal(ctx, caller, id)
	if err != nil {
		return err
	}
	if caller.Kind != schema.Human {
		return rig.Errorf(rig.Forbidden, "only a person can revoke a preview link")
	}
	preview, err := s.store.Preview(ctx, row.Ref(), previewID)
	if err != nil {
		return err
	}
	return s.usePort(ctx, caller, row, "revoke_preview", rig.Unfenced, portUse{Port: preview.Port, Preview: preview.ID}, func(link.Actor) error {
		return s.store.RevokePreview(ctx, row.Ref(), preview.ID)
	})
}
