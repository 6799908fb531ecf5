package store

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/archive"
	"github.com/rigs/rigs/shim/link"
)

const (
	// segmentRows is how many short rows make a segment. An open rig keeps as many in Redis.
	segmentRows = 1000
	// maxSegmentBytes ends a segment of long rows, however new they are.
	maxSegmentBytes = 4 << 20
	// bytesPerLook is how much a log grows, on average, between checks of its size.
	bytesPerLook = maxSegmentBytes / 4
	// segmentsField, in a log, lists its spans. The log's other fields override theirs.
	segmentsField = "segments"
)

var cutScript = script("settle", "cut")

// span is an archived segment, which starts where the one before it ends.
type span struct {
	Last int64  `json:"last"`
	Name string `json:"name"`
}

func parseSpans(stored string) (spans []span, err error) {
	err = decode(cmp.Or(stored, "[]"), &spans)
	return spans, err
}

// logFields names each row from first to last, and then its outcome.
func logFields(first, last int64) (fields []string) {
	for seq := first; seq <= last; seq++ {
		number := strconv.FormatInt(seq, 10)
		fields = append(fields, number, "o"+number)
	}
	return fields
}

// noteLogGrowth queues a log that may have grown by a segment. If that fails, the
// next time makes up for it. Drawing lots by a row's size spares each action a counter.
func (s *Store) noteLogGrowth(ctx context.Context, ref link.Ref, row Admission) {
	if row.Seq > segmentRows && row.Seq%segmentRows == 0 || rand.IntN(bytesPerLook) < len(row.Entry) {
		_ = s.queueForArchive(ctx, ref, time.Unix(0, 0))
	}
}

// cutLog moves a log's rows up to due into segments, and those up to last for as
// long as they fill one.
func (s *Store) cutLog(ctx context.Context, ref link.Ref, due, last int64) error {
	listed, err := s.redis.HGet(ctx, logKey(ref), segmentsField).Result()
	if err := failure(err); err != nil {
		return err
	}
	spans, err := parseSpans(listed)
	if err != nil {
		return err
	}
	var done int64
	if len(spans) > 0 {
		done = spans[len(spans)-1].Last
	}
	for done < last {
		reach := last
		if done < due {
			reach = min(due, done+segmentRows)
		}
		segment, end, size, err := s.gather(ctx, ref, done+1, reach)
		if err != nil || done >= due && size < maxSegmentBytes {
			return err
		}
		name, err := s.Archive.Segments.Put(ctx, ref, fmt.Sprintf("log-%09d", done+1), segment)
		if err != nil {
			return err
		}
		spans, done = append(spans, span{end, name}), end
		relisted := string(encode(spans))
		args := []any{listed, relisted}
		for _, entry := range segment {
			fields := logFields(entry.Seq, entry.Seq)
			args = append(args, fields[0], []byte(entry.Row), fields[1], entry.Outcome)
		}
		if err := s.swap(ctx, cutScript, []string{rowKey(ref), logKey(ref)}, args...); err != nil {
			return err
		}
		listed = relisted
	}
	return nil
}

// gather reads a segment from Redis, and says where it ends and how many bytes it has.
func (s *Store) gather(ctx context.Context, ref link.Ref, first, last int64) (segment archive.Segment, end int64, size int, err error) {
	for ; first <= last && size < maxSegmentBytes; first = end + 1 {
		end = min(last, first+logChunk-1)
		values, err := s.redis.HMGet(ctx, logKey(ref), logFields(first, end)...).Result()
		if err != nil {
			return nil, 0, 0, failure(err)
		}
		for _, entry := range logEntries(first, values) {
			if len(entry.Row) > 0 {
				segment, size = append(segment, entry), size+len(entry.Row)
			}
		}
	}
	return segment, end, size, nil
}

// logEntries pairs up the values of logFields. What is missing is empty.
func logEntries(first int64, values []any) []archive.Entry {
	entries := make([]archive.Entry, len(values)/2)
	for i := range entries {
		row, _ := values[2*i].(string)
		outcome, _ := values[2*i+1].(string)
		entries[i] = archive.Entry{Seq: first + int64(i), Outcome: outcome, Row: []byte(row)}
	}
	return entries
}

// readLog gives logChunk entries, wherever they are. Those past the end have no Row.
func (s *Store) readLog(ctx context.Context, ref link.Ref, first int64) ([]archive.Entry, error) {
	values, err := s.logValues(ctx, ref, append([]string{segmentsField}, logFields(first, first+logChunk-1)...))
	if err != nil {
		return nil, err
	}
	listed, _ := values[0].(string)
	spans, err := parseSpans(listed)
	if err != nil {
		return nil, err
	}
	entries := logEntries(first, values[1:])
	for i := range entries {
		entry := &entries[i]
		at, _ := slices.BinarySearchFunc(spans, entry.Seq, func(s span, seq int64) int { return cmp.Compare(s.Last, seq) })
		if at == len(spans) {
			break
		}
		if s.Archive == nil {
			return nil, errNoArchive
		}
		segment, err := s.Archive.Segments.Get(ctx, ref, spans[at].Name)
		if err != nil {
			return nil, unreadable(err)
		}
		if at, ok := slices.BinarySearchFunc(segment, entry.Seq, func(e archive.Entry, seq int64) int { return cmp.Compare(e.Seq, seq) }); ok {
			entry.Outcome = cmp.Or(entry.Outcome, segment[at].Outcome)
			if len(entry.Row) == 0 {
				entry.Row = segment[at].Row
			}
		}
	}
	return entries, nil
}

// logValues reads a log's fields from Redis, or from the record of a rig that has left it.
func (s *Store) logValues(ctx context.Context, ref link.Ref, fields []string) ([]any, error) {
	var hasRow *redis.BoolCmd
	var read *redis.SliceCmd
	_, err := s.redis.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		hasRow, read = pipe.HExists(ctx, rowKey(ref), "facts"), pipe.HMGet(ctx, logKey(ref), fields...)
		return nil
	})
	if err != nil || hasRow.Val() {
		return read.Val(), failure(err)
	}
	record, err := s.record(ctx, ref)
	values := make([]any, len(fields))
	for i, field := range fields {
		values[i] = record.Log[field]
	}
	return values, err
}
