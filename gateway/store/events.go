package store

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
)

const (
	eventChunk = 256
	// eventWait is how long a reader outlives its last listener.
	eventWait = 2 * time.Second
	// maxEventReaders bounds the workspaces that one gateway follows at once.
	maxEventReaders = 4096
)

// EventID is a place in a workspace's events. The zero one precedes them all.
type EventID struct{ ms, n uint64 }

// ParseEventID reads what String wrote.
func ParseEventID(text string) (EventID, bool) {
	first, second, _ := strings.Cut(text, "-")
	ms, msErr := strconv.ParseUint(first, 10, 63)
	n, nErr := strconv.ParseUint(second, 10, 63)
	return EventID{ms, n}, msErr == nil && nErr == nil
}

func (id EventID) String() string { return fmt.Sprintf("%d-%d", id.ms, id.n) }

// Before reports whether id is the earlier.
func (id EventID) Before(other EventID) bool {
	return cmp.Or(cmp.Compare(id.ms, other.ms), cmp.Compare(id.n, other.n)) < 0
}

// Event is an event and its place.
type Event struct {
	schema.Event
	Place EventID
}

// EventSpan gives the places of the oldest and newest events that are kept.
func (s *Store) EventSpan(ctx context.Context, workspace string) (oldest, newest EventID, err error) {
	key := keyspace(workspace).events()
	var first, last *redis.XMessageSliceCmd
	err = s.batch(ctx, func(pipe redis.Pipeliner) {
		first, last = pipe.XRangeN(ctx, key, "-", "+", 1), pipe.XRevRangeN(ctx, key, "+", "-", 1)
	})
	if len(first.Val()) > 0 && len(last.Val()) > 0 {
		oldest, _ = ParseEventID(first.Val()[0].ID)
		newest, _ = ParseEventID(last.Val()[0].ID)
	}
	return oldest, newest, err
}

// Events gives the next events after a place.
func (s *Store) Events(ctx context.Context, workspace string, after EventID) ([]Event, error) {
	messages, err := s.redis.XRangeN(ctx, keyspace(workspace).events(), "("+after.String(), "+", eventChunk).Result()
	if err != nil {
		return nil, failure(err)
	}
	return parseEvents(messages)
}

// AwaitEvents is Events, but waits a moment if there are none.
func (s *Store) AwaitEvents(ctx context.Context, workspace string, after EventID) ([]Event, error) {
	streams, err := s.readers.XRead(ctx, &redis.XReadArgs{
		Streams: []string{keyspace(workspace).events(), after.String()}, Count: eventChunk, Block: eventWait,
	}).Result()
	if len(streams) == 0 {
		return nil, failure(cmp.Or(ctx.Err(), err))
	}
	return parseEvents(streams[0].Messages)
}

func parseEvents(messages []redis.XMessage) ([]Event, error) {
	events := make([]Event, len(messages))
	for i, message := range messages {
		event := &events[i]
		stored, _ := message.Values["event"].(string)
		if err := decode(stored, &event.Event); err != nil {
			return nil, err
		}
		event.Place, _ = ParseEventID(message.ID)
		event.ID, event.At = message.ID, time.UnixMilli(int64(event.Place.ms)).UTC()
	}
	return events, nil
}
