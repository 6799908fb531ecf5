package store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/rigs/rigs/gateway/archive"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const parallelRecords = 32

var (
	archiveScript = script("archive")
	thawScript    = script("settle", "thaw")
)

var errNoArchive = rig.Errorf(rig.Unavailable, "this has been archived, and the gateway was started without --archive")

// stubs is a hash of stub by rig id. A rig that also has a row is read from that.
func (k keyspace) stubs() string { return k.key("rig_archive") }

// stub is what Redis keeps of an archived rig: enough to answer its host, and to
// pass over it in a list, without reading the archive.
type stub struct {
	Record string          `json:"record"`
	Host   string          `json:"host"`
	Phase  rig.Phase       `json:"phase"`
	Reason rig.CloseReason `json:"reason"`
	Marks  string          `json:"marks,omitzero"`
}

// marks are short digests of a space and of each label.
func marks(space string, labels map[string]string) (all []string) {
	add := func(name, value string) {
		all = append(all, fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(name+"="+value))))
	}
	if space != "" {
		add("", space)
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		add(name, labels[name])
	}
	return all
}

var archiveOutageLog = rate.Sometimes{Interval: 10 * time.Second}

// unreadable logs the cause, which names the bucket.
func unreadable(err error) error {
	if err == nil {
		return nil
	}
	archiveOutageLog.Do(func() { slog.Error("read the archive", "error", err) })
	return rig.Errorf(rig.Unavailable, "the gateway cannot read the archive of closed rigs and long logs; its log has the cause")
}

func (s *Store) stub(ctx context.Context, ref link.Ref) (found stub, err error) {
	stored, err := s.redis.HGet(ctx, keyspace(ref.Workspace).stubs(), ref.ID).Result()
	if errors.Is(err, redis.Nil) {
		return found, ErrNoRig
	} else if err != nil {
		return found, failure(err)
	}
	err = decode(stored, &found)
	return found, err
}

// record reads an archived rig, or gives ErrNoRig.
func (s *Store) record(ctx context.Context, ref link.Ref) (archive.Record, error) {
	found, err := s.stub(ctx, ref)
	if err != nil {
		return archive.Record{}, err
	}
	return s.recordAt(ctx, ref, found)
}

func (s *Store) recordAt(ctx context.Context, ref link.Ref, at stub) (archive.Record, error) {
	if s.Archive == nil {
		return archive.Record{}, errNoArchive
	}
	record, err := s.Archive.Records.Get(ctx, ref, at.Record)
	return record, unreadable(err)
}

// archivedRig is Rig for one that has no row.
func (s *Store) archivedRig(ctx context.Context, ref link.Ref) (Rig, error) {
	record, err := s.record(ctx, ref)
	if err != nil {
		return Rig{}, err
	}
	return parseRig(record.Row)
}

// remains gives only the host of an archived rig and how it ended.
func (s *Store) remains(ctx context.Context, ref link.Ref) (Rig, error) {
	found, err := s.stub(ctx, ref)
	return Rig{Rig: rig.Rig{ID: ref.ID, WorkspaceID: ref.Workspace, Host: found.Host, Phase: found.Phase, CloseReason: found.Reason}}, err
}

// rigRows is a loader of rows from Redis and the archive alike. It stops once it
// has read that many records, and gives no fields for a stub that filter rules out.
func (s *Store) rigRows(workspace string, filter Filter, most int) loader {
	wanted := marks(filter.Space, filter.Labels)
	fits := func(at stub) bool {
		return (len(filter.Phases) == 0 || slices.Contains(filter.Phases, at.Phase)) &&
			!slices.ContainsFunc(wanted, func(mark string) bool { return !strings.Contains(at.Marks, mark) })
	}
	inRedis := s.byKey(func(id string) string { return rowKey(link.Ref{Workspace: workspace, ID: id}) })
	return func(ctx context.Context, ids []string) ([]map[string]string, error) {
		rows, err := inRedis(ctx, ids)
		if err != nil || filter.Live || len(ids) == 0 {
			return rows, err
		}
		stubs, err := s.redis.HMGet(ctx, keyspace(workspace).stubs(), ids...).Result()
		if err != nil {
			return nil, failure(err)
		}
		var reads errgroup.Group
		reads.SetLimit(parallelRecords)
		end := 0
		for left := most; end < len(ids) && left > 0 && err == nil; end++ {
			var at stub
			i := end
			if stored, ok := stubs[i].(string); !ok || rows[i]["facts"] != "" {
				continue
			} else if err = decode(stored, &at); err != nil || !fits(at) {
				continue
			}
			left--
			reads.Go(func() error {
				record, err := s.recordAt(ctx, link.Ref{Workspace: workspace, ID: ids[i]}, at)
				rows[i] = record.Row
				return err
			})
		}
		return rows[:end], errors.Join(err, reads.Wait())
	}
}

// archive moves as much of a rig as may leave Redis. It gives ErrStale if the
// rig changed under it.
func (s *Store) archive(ctx context.Context, ref link.Ref) error {
	if err := s.thaw(ctx, ref); err != nil {
		return err
	}
	fields, err := s.redis.HGetAll(ctx, rowKey(ref)).Result()
	if err != nil || fields["facts"] == "" {
		return failure(err)
	}
	row, err := parseRig(fields)
	if err != nil {
		return err
	}
	last := counter(fields["seq"])
	if !row.Phase.Ended() {
		return s.cutLog(ctx, ref, (last/segmentRows-1)*segmentRows, last)
	}
	if err := s.cutLog(ctx, ref, last, last); err != nil {
		return err
	}
	return s.retire(ctx, row, fields)
}

// retire stores the record of a rig whose log is in segments, and leaves a stub.
func (s *Store) retire(ctx context.Context, row Rig, fields map[string]string) error {
	ref := row.Ref()
	var egress *redis.StringCmd
	var log *redis.MapStringStringCmd
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		egress, log = pipe.Get(ctx, egressKey(ref)), pipe.HGetAll(ctx, logKey(ref))
	})
	if err != nil {
		return err
	}
	if egress.Val() == "" {
		return ErrStale
	}
	name, err := s.Archive.Records.Put(ctx, ref, "rig", archive.Record{Row: fields, Egress: egress.Val(), Log: log.Val()})
	if err != nil {
		return err
	}
	args := []any{ref.ID, encode(stub{name, row.Host, row.Phase, row.CloseReason, strings.Join(marks(row.Space, row.Labels), "")})}
	for field, value := range log.Val() {
		args = append(args, field, value)
	}
	keys := []string{keyspace(ref.Workspace).stubs(), rowKey(ref), logKey(ref), egressKey(ref), retriesKey(ref), previewsKey(ref)}
	return s.swap(ctx, archiveScript, keys, args...)
}

// thaw returns a rig to Redis if outcomes have come since it was archived.
func (s *Store) thaw(ctx context.Context, ref link.Ref) error {
	var hasRow *redis.BoolCmd
	var late *redis.IntCmd
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		hasRow, late = pipe.HExists(ctx, rowKey(ref), "facts"), pipe.Exists(ctx, logKey(ref))
	})
	if err != nil || hasRow.Val() || late.Val() == 0 {
		return err
	}
	at, err := s.stub(ctx, ref)
	if err != nil {
		return err
	}
	record, err := s.recordAt(ctx, ref, at)
	if err != nil {
		return err
	}
	keys := []string{keyspace(ref.Workspace).stubs(), rowKey(ref), logKey(ref), egressKey(ref)}
	return s.swap(ctx, thawScript, keys, ref.ID, at.Record, encode(record))
}
