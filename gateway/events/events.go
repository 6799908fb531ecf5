// Package events shares one blocking read of each workspace's events among all
// who listen in this gateway.
package events

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
)

const (
	// keptEvents is how far a listener may lag before it reads Redis for itself.
	keptEvents = 256
	readRetry  = 250 * time.Millisecond
)

// Hub follows the workspaces that have listeners.
type Hub struct {
	store *store.Store

	mu    sync.Mutex // guards feeds and all that they hold
	feeds map[string]*feed
}

type feed struct {
	listeners int
	stop      context.CancelFunc
	// recent holds every event after floor.
	floor  store.EventID
	recent []store.Event
	// grown is closed and replaced when recent grows.
	grown chan struct{}
}

// New makes a Hub.
func New(db *store.Store) *Hub { return &Hub{store: db, feeds: map[string]*feed{}} }

// Subscription is one listener's place in a workspace's events.
type Subscription struct {
	// Place is that of the last event given.
	Place store.EventID

	// newest is the last event at the start, which the shared reader may lack.
	newest    store.EventID
	hub       *Hub
	workspace string
	feed      *feed
}

// Subscribe listens for events after a place, or if that is nil from now on.
func (h *Hub) Subscribe(ctx context.Context, workspace string, after *store.EventID) (*Subscription, error) {
	_, newest, err := h.store.EventSpan(ctx, workspace)
	if err != nil {
		return nil, err
	}
	s := &Subscription{Place: newest, newest: newest, hub: h, workspace: workspace}
	if after != nil && after.Before(newest) {
		s.Place = *after
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.feed = h.feeds[workspace]; s.feed == nil {
		reading, stop := context.WithCancel(context.WithoutCancel(ctx))
		s.feed = &feed{stop: stop, floor: newest, grown: make(chan struct{})}
		h.feeds[workspace] = s.feed
		go h.read(reading, workspace, s.feed, newest)
	}
	s.feed.listeners++
	return s, nil
}

func (h *Hub) read(ctx context.Context, workspace string, f *feed, after store.EventID) {
	for ctx.Err() == nil {
		events, err := h.store.AwaitEvents(ctx, workspace, after)
		if err != nil {
			time.Sleep(readRetry)
		}
		if len(events) > 0 {
			after = events[len(events)-1].Place
			h.publish(f, events)
		}
	}
}

func (h *Hub) publish(f *feed, events []store.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f.recent = append(f.recent, events...)
	if excess := len(f.recent) - keptEvents; excess > 0 {
		f.floor, f.recent = f.recent[excess-1].Place, f.recent[excess:]
	}
	close(f.grown)
	f.grown = make(chan struct{})
}

// Next gives the following events, which must not be changed. It gives none if
// tick comes first. A schema.EventsMissed stands for those no longer kept.
func (s *Subscription) Next(ctx context.Context, tick <-chan time.Time) ([]store.Event, error) {
	for {
		s.hub.mu.Lock()
		floor, events, grown := s.feed.floor, s.feed.recent, s.feed.grown
		s.hub.mu.Unlock()
		if s.Place.Before(floor) || s.Place.Before(s.newest) {
			if older, err := s.catchUp(ctx); err != nil || len(older) > 0 {
				return older, err
			}
		}
		if i := slices.IndexFunc(events, func(e store.Event) bool { return s.Place.Before(e.Place) }); i >= 0 {
			s.Place = events[len(events)-1].Place
			return events[i:], nil
		}
		select {
		case <-grown:
		case <-tick:
			return nil, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// catchUp reads Redis for a listener that is behind the shared reader.
func (s *Subscription) catchUp(ctx context.Context) ([]store.Event, error) {
	events, err := s.hub.store.Events(ctx, s.workspace, s.Place)
	if err != nil || len(events) == 0 {
		return nil, err
	}
	// Asking after the read also catches events that were dropped during it.
	oldest, _, err := s.hub.store.EventSpan(ctx, s.workspace)
	if err != nil {
		return nil, err
	}
	if s.Place != (store.EventID{}) && s.Place.Before(oldest) {
		gap := schema.Event{ID: s.Place.String(), Type: schema.EventsMissed, At: events[0].At}
		events = slices.Insert(events, 0, store.Event{Event: gap, Place: s.Place})
	}
	s.Place = events[len(events)-1].Place
	return events, nil
}

// Close stops listening.
func (s *Subscription) Close() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.feed.listeners--; s.feed.listeners == 0 {
		s.feed.stop()
		delete(s.hub.feeds, s.workspace)
	}
}
