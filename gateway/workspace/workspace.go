// Package workspace manages workspaces, their tokens and their settings.
// Errors meant for the caller are *rig.Error.
package workspace

import (
	"context"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
)

// Service manages workspaces.
type Service struct {
	Store *store.Store
	Auth  *auth.Authenticator
	Rigs  *rigs.Service
	Fleet *fleet.Fleet
}

// Create makes a workspace with one token, for a person who is its admin.
func (s *Service) Create(ctx context.Context, request schema.WorkspaceRequest, attempt auth.Attempt) (schema.NewWorkspace, error) {
	ticket, err := s.Store.Ticket(ctx, "", attempt.Step(0))
	if err != nil {
		return schema.NewWorkspace{}, err
	}
	id := ticket.ID("ws")
	if err := s.Store.CreateWorkspace(ctx, id, request.Name); err != nil {
		return schema.NewWorkspace{}, err
	}
	admin, err := s.mint(ctx, schema.Token{
		ID: ticket.ID("tok"), WorkspaceID: id, Name: "admin", Kind: schema.Human, Role: schema.Admin, CreatedAt: ticket.At,
	}, attempt)
	return schema.NewWorkspace{ID: id, Name: request.Name, AdminToken: admin.Secret}, err
}

// Delete ends a workspace's tokens, closes its rigs and deletes its secrets, its profiles,
// its snapshots, its recordings and its imported image. It may be repeated.
func (s *Service) Delete(ctx context.Context, id string) error {
	if err := s.Store.DeleteWorkspace(ctx, id); err != nil {
		return err
	}
	if err := s.Rigs.EndWorkspace(ctx, id); err != nil {
		return err
	}
	if err := s.Store.ClearWorkspace(ctx, id); err != nil {
		return err
	}
	if err := s.Store.DropProfiles(ctx, id); err != nil {
		return err
	}
	if err := s.Fleet.DeleteSnapshots(ctx, id); err != nil {
		return err
	}
	if err := s.Fleet.DropDisk(ctx, id, ""); err != nil {
		return err
	}
	return s.Fleet.DeleteRecordings(ctx, id)
}
