// Package rigs is what a caller can do with rigs, whatever protocol it came
// by: open, list, close, act, take control and change the allowlist. Errors
// meant for the caller are *rig.Error.
package rigs

import (
	"context"
	"errors"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/events"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const (
	cachedRigs     = 16384
	parallelCloses = 32
	closePage      = 1000
)

// Service acts on rigs for callers.
type Service struct {
	store  *store.Store
	auth   *auth.Authenticator
	fleet  *fleet.Fleet
	events *events.Hub
	// facts holds rows of which only what never changes may be read.
	facts *lru.Cache[link.Ref, store.Rig]
}

// New makes a Service.
func New(db *store.Store, authenticator *auth.Authenticator, hosts *fleet.Fleet) (*Service, error) {
	facts, err := lru.New[link.Ref, store.Rig](cachedRigs)
	return &Service{store: db, auth: authenticator, fleet: hosts, events: events.New(db), facts: facts}, err
}

// Get reads a rig within the caller's reach.
func (s *Service) Get(ctx context.Context, caller auth.Caller, id string) (store.Rig, error) {
	row, err := s.store.Rig(ctx, link.Ref{Workspace: caller.WorkspaceID, ID: id})
	if err == nil && !caller.Reaches(row.Space, row.ConversationID) {
		return store.Rig{}, store.ErrNoRig
	}
	return row, err
}

// recall is Get without the round trip, and with a phase that may be old.
func (s *Service) recall(ctx context.Context, caller auth.Caller, id string) (store.Rig, error) {
	row, ok := s.facts.Get(link.Ref{Workspace: caller.WorkspaceID, ID: id})
	if ok && caller.Reaches(row.Space, row.ConversationID) {
		return row, nil
	}
	row, err := s.Get(ctx, caller, id)
	if err == nil {
		s.remember(row)
	}
	return row, err
}

// remember skips a rig that its host may yet refuse, since a retry would then
// place the same id elsewhere.
func (s *Service) remember(row store.Rig) {
	if row.Phase != rig.Provisioning {
		row.Labels = nil
		s.facts.Add(row.Ref(), row)
	}
}

// Query selects rigs. An empty field selects all.
type Query struct {
	Phases       []rig.Phase
	Conversation string
	Labels       map[string]string
}

func (q Query) matches(row store.Rig) bool {
	return (len(q.Phases) == 0 || slices.Contains(q.Phases, row.Phase)) &&
		(q.Conversation == "" || q.Conversation == row.ConversationID) && hasLabels(row, q.Labels)
}

func hasLabels(row store.Rig, labels map[string]string) bool {
	for name, want := range labels {
		if got, ok := row.Labels[name]; !ok || got != want {
			return false
		}
	}
	return true
}

// List gives a page of the rigs within the caller's reach, newest first.
func (s *Service) List(ctx context.Context, caller auth.Caller, query Query, page store.Page) ([]store.Rig, int64, error) {
	if query.Conversation == "" {
		query.Conversation = caller.ConversationID
	}
	return s.store.Rigs(ctx, caller.WorkspaceID, page, store.Filter{
		Conversation: query.Conversation,
		Phases:       query.Phases,
		Space:        caller.Space,
		Labels:       query.Labels,
		Live:         len(query.Phases) > 0 && !slices.ContainsFunc(query.Phases, rig.Phase.Ended),
		Match:        func(row store.Rig) bool { return caller.Reaches(row.Space, row.ConversationID) && query.matches(row) },
	})
}

// Log gives a page of a rig's audit log.
func (s *Service) Log(ctx context.Context, caller auth.Caller, id string, page store.Page) ([]schema.LogEntry, int64, error) {
	row, err := s.Get(ctx, caller, id)
	if err != nil {
		return nil, 0, err
	}
	return s.store.Log(ctx, row, page)
}

// Close ends a rig. It may be repeated.
func (s *Service) Close(ctx context.Context, caller auth.Caller, id string) (store.Rig, error) {
	row, err := s.Get(ctx, caller, id)
	if err == nil {
		err = s.permitClose(ctx, caller, row)
	}
	if err != nil {
		return row, err
	}
	return s.fleet.Close(ctx, row, rig.Requested)
}

// EndConversation closes the rigs of a conversation in the caller's space.
func (s *Service) EndConversation(ctx context.Context, caller auth.Caller, id string) ([]store.Rig, error) {
	return s.endConversation(ctx, caller, id, "")
}

// EndSession is EndConversation for a client that is leaving, and so could not use an approval.
func (s *Service) EndSession(ctx context.Context, caller auth.Caller, id string) ([]store.Rig, error) {
	return s.endConversation(ctx, caller, id, "a session that ends cannot wait for one; its rigs stay until they are idle, or a person closes them")
}

func (s *Service) endConversation(ctx context.Context, caller auth.Caller, id, unaskable string) ([]store.Rig, error) {
	if !caller.Reaches(caller.Space, id) {
		return nil, rig.Errorf(rig.NotFound, "there is no such conversation")
	}
	rows, err := s.findAll(ctx, caller.WorkspaceID, store.Filter{
		Conversation: id,
		Live:         true,
		Match: func(row store.Rig) bool {
			return row.ConversationID == id && row.Space == caller.Space && !row.Phase.Ended()
		},
	})
	if err == nil {
		err = s.permitEnd(ctx, caller, id, unaskable, rows)
	}
	if err != nil {
		return nil, err
	}
	return s.closeAll(ctx, rows, rig.ConversationEnded)
}

// EndWorkspace closes the rigs of a workspace that was deleted.
func (s *Service) EndWorkspace(ctx context.Context, workspace string) error {
	rows, err := s.findAll(ctx, workspace, store.Filter{Live: true, Match: func(store.Rig) bool { return true }})
	if err == nil {
		_, err = s.closeAll(ctx, rows, rig.WorkspaceGone)
	}
	return err
}

func (s *Service) findAll(ctx context.Context, workspace string, filter store.Filter) ([]store.Rig, error) {
	var rows []store.Rig
	for page := (store.Page{Limit: closePage}); ; {
		found, next, err := s.store.Rigs(ctx, workspace, page, filter)
		if err != nil {
			return nil, err
		}
		if rows, page.Cursor = append(rows, found...), next; next == 0 {
			return rows, nil
		}
	}
}

func (s *Service) closeAll(ctx context.Context, rows []store.Rig, reason rig.CloseReason) ([]store.Rig, error) {
	var closes errgroup.Group
	closes.SetLimit(parallelCloses)
	for i, row := range rows {
		closes.Go(func() (err error) {
			if rows[i], err = s.fleet.Close(ctx, row, reason); errors.Is(err, store.ErrNoRig) {
				return nil // Its host refused it meanwhile.
			}
			return err
		})
	}
	err := closes.Wait()
	return slices.DeleteFunc(rows, func(row store.Rig) bool { return row.ID == "" }), err
}
