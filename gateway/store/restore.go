package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// maxLostRows bounds the rows that one script writes back.
const maxLostRows = 200_000

var (
	lineageScript = script("shared", "lineage")
	restoreScript = script("shared", "restore")
)

var (
	// ErrUnrestored refuses a write to a rig that has not had Restore since Redis's
	// lineage changed, as it does at a failover or a restart.
	ErrUnrestored = rig.Errorf(rig.Unavailable, "Redis has failed over, and has yet to hear from the rig's host what it lost; try again shortly")
	// ErrUnrestorable means that trying again will not help.
	ErrUnrestorable = errors.New("the rig cannot be restored")
)

// Lineages gives the lineage of each rig's workspace, in one round trip.
func (s *Store) Lineages(ctx context.Context, refs ...link.Ref) (map[string]string, error) {
	_, sharded := s.redis.(*redis.ClusterClient)
	runs, asked := map[string]*scriptRun{}, map[string]*scriptRun{}
	for _, ref := range refs {
		// One server has one lineage, which is dear to read.
		shard := ""
		if sharded {
			shard = ref.Workspace
		}
		if runs[shard] == nil {
			runs[shard] = &scriptRun{keys: []string{keyspace(ref.Workspace).workspace()}}
		}
		asked[ref.Workspace] = runs[shard]
	}
	if err := runEach(ctx, s, lineageScript, runs); err != nil {
		return nil, err
	}
	lineages := make(map[string]string, len(asked))
	for workspace, run := range asked {
		lineages[workspace], _ = run.reply.Val().(string)
	}
	return lineages, nil
}

// Facts gives what Reclaim needs of a row.
func (r Rig) Facts() []byte { return encode(r) }

// ParseFacts reads what Facts wrote.
func ParseFacts(facts []byte) (row Rig, err error) {
	err = decode(string(facts), &row)
	return row, err
}

// Stored gives the list as a shim keeps it for Restore.
func (e Egress) Stored() link.StoredEgress {
	return link.StoredEgress{Revision: e.Revision, Stored: encode(e)}
}

// Write gives what the script left, for a shim to keep. The shim will not hear
// how a pending row ends.
func (a Admission) Write(ref link.Ref) link.Write {
	write := link.Write{Standing: link.Standing{Ref: ref, Lineage: a.Lineage}, Control: a.Control}
	if len(a.Entry) > 0 {
		write.Row = link.Row{Seq: a.Seq, Entry: a.Entry, Outcome: a.outcome}
	}
	if write.Row.Outcome == schema.OutcomePending {
		write.Row.Outcome = string(rig.OutcomeUnknown)
	}
	return write
}

// loss is what claim needs to write a row again.
type loss struct {
	happened bool
	// rival fills the row's slot. If it is the older it had ended before the row
	// was first written, though Redis may have yet to hear that again.
	rival        string
	rivalIsNewer bool
}

func (s *Store) lossOf(ctx context.Context, row Rig) (loss, error) {
	id, err := s.redis.HGet(ctx, keyspace(row.WorkspaceID).slots(), row.slot()).Result()
	if err := failure(err); err != nil {
		return loss{}, err
	}
	rivals, err := s.Known(ctx, []link.Ref{{Workspace: row.WorkspaceID, ID: id}})
	return loss{happened: true, rival: id, rivalIsNewer: len(rivals) > 0 && rivals[0].CreatedAt.After(row.CreatedAt)}, err
}

// Reclaim writes a lost row again, whatever the workspace's limits. Its rig
// then needs Restore. One that the workspace still lists was not lost.
func (s *Store) Reclaim(ctx context.Context, row Rig, stored link.StoredEgress) error {
	var egress Egress
	if err := decode(string(stored.Stored), &egress); err != nil {
		return errors.Join(ErrUnrestorable, err)
	}
	known, err := s.redis.HExists(ctx, keyspace(row.WorkspaceID).workspace(), "name").Result()
	if err != nil {
		return failure(err)
	}
	if known {
		lost, err := s.lossOf(ctx, row)
		if err != nil {
			return err
		}
		if _, err = s.claim(ctx, row, egress, lost); !errors.Is(err, ErrToken) {
			return err
		}
	}
	return fmt.Errorf("%w: its workspace is gone", ErrUnrestorable)
}

// Restore writes back the rows, outcomes, control and allowlist that a rig's
// shim gave to a recall in that lineage. It may be repeated.
func (s *Store) Restore(ctx context.Context, row Rig, lineage string, memory link.Memory) error {
	ref, k := row.Ref(), keyspace(row.WorkspaceID)
	stored, err := s.redis.HGet(ctx, k.workspace(), "settings").Result()
	if err := failure(err); err != nil {
		return err
	}
	settings, err := parseSettings(stored)
	if err := errors.Join(err, decode(string(memory.Egress.Stored), new(Egress))); err != nil {
		return errors.Join(ErrUnrestorable, err)
	}
	lost := Entry{At: time.Now(), Action: "lost_row", Args: []byte("{}")}
	args := []any{
		lineage, memory.LastSeq, lost.stored(), maxLostRows,
		encode(memory.Control), actorToken(memory.Control.Holder), settings.ControlLeaseS * 1000,
		memory.Egress.Revision, memory.Egress.Stored,
	}
	var outcomes []link.Outcome
	for _, kept := range memory.Rows {
		// A row that does not decode would make the whole log unreadable.
		if len(kept.Entry) > 0 && decode(string(kept.Entry), new(schema.LogEntry)) == nil {
			args = append(args, kept.Seq, kept.Entry, kept.Key, kept.Fingerprint)
		}
		if kept.Outcome != "" {
			outcomes = append(outcomes, link.Outcome{Ref: ref, Seq: kept.Seq, Outcome: kept.Outcome})
		}
	}
	keys := []string{rowKey(ref), logKey(ref), retriesKey(ref), egressKey(ref), k.events()}
	switch verdict, err := restoreScript.Run(ctx, s.redis, keys, args...).Text(); {
	case err != nil:
		return failure(err)
	case verdict == "stale":
		return ErrUnrestored
	case verdict == "gone":
		return fmt.Errorf("%w: it has left Redis", ErrUnrestorable)
	case verdict == "far":
		return fmt.Errorf("%w: its log lacks more than %d rows", ErrUnrestorable, maxLostRows)
	}
	return s.RecordOutcomes(ctx, row.Host, outcomes...)
}
