package store

import (
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"
)

const (
	scanChunk = 200
	// maxScan bounds the work of one page, which may then come back short.
	maxScan = 20000
)

// Page selects part of a list. A list also returns the next Cursor, which is 0
// after the last page.
type Page struct {
	// Cursor is 0 for the first page.
	Cursor int64
	Limit  int
}

// loader gives the hashes of ids, or of as many of the first as it likes. A
// missing one is empty.
type loader func(ctx context.Context, ids []string) ([]map[string]string, error)

// byKey loads each id's hash from the key that is named for it.
func (s *Store) byKey(key func(id string) string) loader {
	return func(ctx context.Context, ids []string) ([]map[string]string, error) {
		keys := make([]string, len(ids))
		for i, id := range ids {
			keys[i] = key(id)
		}
		return s.hashes(ctx, keys)
	}
}

// list walks an index from its newest id, and gives each id's hash to parse,
// which says whether to keep the item.
func list[T any](ctx context.Context, s *Store, index string, page Page, load loader,
	parse func(fields map[string]string) (T, bool, error),
) (items []T, next int64, err error) {
	next = page.Cursor
	// The first read fills a page that keeps every item, and shows whether more follow.
	for count, left := page.Limit+1, maxScan; left > 0; count, left = scanChunk, left-count {
		members, err := s.below(ctx, index, next, count)
		if err != nil {
			return nil, 0, err
		}
		ids := make([]string, len(members))
		for i, member := range members {
			ids[i] = member.Member.(string)
		}
		hashes, err := load(ctx, ids)
		if err != nil {
			return nil, 0, err
		}
		for i, fields := range hashes {
			item, keep, err := parse(fields)
			if err != nil || keep && len(items) == page.Limit {
				return items, next, err
			}
			if keep {
				items = append(items, item)
			}
			next = int64(members[i].Score)
		}
		if len(members) < count && len(hashes) == len(members) {
			return items, 0, nil
		}
	}
	return items, next, nil
}

func (s *Store) below(ctx context.Context, index string, score int64, count int) ([]redis.Z, error) {
	highest := "+inf"
	if score > 0 {
		highest = "(" + strconv.FormatInt(score, 10)
	}
	members, err := s.redis.ZRangeArgsWithScores(ctx, redis.ZRangeArgs{
		Key: index, Start: highest, Stop: "-inf", ByScore: true, Rev: true, Count: int64(count),
	}).Result()
	return members, failure(err)
}

// hashes reads many hashes in one round trip. A missing one is empty.
func (s *Store) hashes(ctx context.Context, keys []string) ([]map[string]string, error) {
	commands := make([]*redis.MapStringStringCmd, len(keys))
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		for i, key := range keys {
			commands[i] = pipe.HGetAll(ctx, key)
		}
	})
	hashes := make([]map[string]string, len(keys))
	for i, command := range commands {
		hashes[i] = command.Val()
	}
	return hashes, err
}
