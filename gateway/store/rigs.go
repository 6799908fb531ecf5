package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

var (
	claimScript      = script("shared", "claim")
	moveScript       = script("move")
	discardScript    = script("discard")
	transitionScript = script("shared", "transition")
)

// ErrNoRig answers alike for a rig that does not exist and one out of reach.
var ErrNoRig = rig.Errorf(rig.NotFound, "there is no such rig")

// Rig is a rig's row. Its JSON changes only with its host: the phase, detail, close reason
// and display that a reader sees come from fields beside it.
type Rig struct {
	rig.Rig
	// Address is where its shim listens.
	Address string `json:"address"`
	// Moves counts the times that it has changed hosts while running.
	Moves int `json:"moves,omitzero"`
	// EnvDigest tells whether a later open asks for the same environment.
	EnvDigest string `json:"env_digest"`
	Loan      Loan   `json:"loan,omitzero"`
	Opener    Opener `json:"opener"`
	// FirstRow, if set, begins the log. See Entry.AsFirstRow.
	FirstRow string `json:"first_row,omitzero"`
	// RecordingKey is sealed, and set if the rig is recorded.
	RecordingKey []byte `json:"recording_key,omitzero"`

	// Revision is that of the last status from its shim, or 0 before any.
	Revision int64 `json:"-"`
	// EgressUndelivered is set until the shim has the newest allowlist, whose
	// audit row is EgressSeq.
	EgressUndelivered bool  `json:"-"`
	EgressSeq         int64 `json:"-"`

	Control link.Control `json:"-"`
	// controlToken is the token by which the holder last took or renewed it.
	controlToken string
	// driverToken is that of the agent which acted last.
	driverToken string
}

// family is a sorted set of a rig that was forked and all of its descendants,
// scored as in sessions.
func (k keyspace) family(first string) string { return k.key("rig_sessions:family:" + first) }

// AsFirstRow gives the entry as the row that says where a new rig came from. Its
// Args must conceal nothing.
func (e Entry) AsFirstRow() string { return string(e.stored()) }

// Outcome is that of the row when the script ran. It is empty for an archived row.
func (a Admission) Outcome() string { return a.outcome }

// Ref names the rig.
func (r Rig) Ref() link.Ref { return link.Ref{Workspace: r.WorkspaceID, ID: r.ID} }

// Over reports whether the rig has ended or is about to.
func (r Rig) Over() bool { return r.Phase == rig.Closing || r.Phase.Ended() }

// Refusal says why the rig takes no action, or is nil if it does.
func (r Rig) Refusal() error {
	switch {
	case r.Phase == rig.Provisioning:
		return rig.Errorf(rig.StillProvisioning, "the rig is still starting (%s); open it with ?wait=SECONDS, or try again shortly", cmp.Or(r.Detail, "booting"))
	case r.Phase == rig.Failed:
		return &rig.Error{Code: rig.RigClosed, CloseReason: r.CloseReason, Detail: fmt.Sprintf("rig %s failed: %s", r.ID, r.Detail)}
	case r.Phase == rig.Closed && r.Detail != "":
		return &rig.Error{Code: rig.RigClosed, CloseReason: r.CloseReason, Detail: fmt.Sprintf("rig %s was %s; open a new one", r.ID, r.Detail)}
	case r.Over():
		return rig.ClosedError(r.CloseReason)
	}
	return nil
}

func parseRig(fields map[string]string) (Rig, error) {
	if fields["facts"] == "" {
		return Rig{}, ErrNoRig
	}
	var row Rig
	if err := errors.Join(decode(fields["facts"], &row), decode(fields["display"], &row.Display)); err != nil {
		return Rig{}, err
	}
	row.Phase, row.Detail = rig.Phase(fields["phase"]), fields["detail"]
	row.CloseReason = rig.CloseReason(fields["close_reason"])
	row.Revision, row.EgressSeq = counter(fields["revision"]), counter(fields["egress_seq"])
	row.EgressUndelivered = fields["egress_revision"] != fields["egress_delivered"]
	row.driverToken = fields["driver_token"]
	err := row.parseControl(fields)
	return row, err
}

// counter reads a number that is 0 until it is first written.
func counter(field string) int64 {
	n, _ := strconv.ParseInt(field, 10, 64)
	return n
}

// Rig reads a row, from the archive if need be, or gives ErrNoRig.
func (s *Store) Rig(ctx context.Context, ref link.Ref) (Rig, error) {
	fields, err := s.redis.HGetAll(ctx, rowKey(ref)).Result()
	if err != nil {
		return Rig{}, failure(err)
	}
	if fields["facts"] == "" {
		return s.archivedRig(ctx, ref)
	}
	return parseRig(fields)
}

// Known reads the rows that exist among refs. It never needs the archive, and so
// tells only where an archived rig was and how it ended.
func (s *Store) Known(ctx context.Context, refs []link.Ref) ([]Rig, error) {
	keys := make([]string, len(refs))
	for i, ref := range refs {
		keys[i] = rowKey(ref)
	}
	hashes, err := s.hashes(ctx, keys)
	if err != nil {
		return nil, err
	}
	var rows []Rig
	for i, fields := range hashes {
		row, err := parseRig(fields)
		if errors.Is(err, ErrNoRig) {
			row, err = s.remains(ctx, refs[i])
		}
		if err == nil {
			rows = append(rows, row)
		} else if !errors.Is(err, ErrNoRig) {
			return nil, err
		}
	}
	return rows, nil
}

// Filter selects rigs. Conversation, Family and Live choose an index to walk;
// Match alone decides.
type Filter struct {
	Conversation, Family string
	// Live says that Match takes no rig that has ended.
	Live bool
	// These, if set, are what Match asks for too. They spare reads of the archive.
	Phases []rig.Phase
	Space  string
	Labels map[string]string

	Match func(Rig) bool
}

// Rigs lists a workspace's rigs, newest first.
func (s *Store) Rigs(ctx context.Context, workspace string, page Page, filter Filter) ([]Rig, int64, error) {
	k := keyspace(workspace)
	index := k.sessions()
	switch {
	case filter.Conversation != "":
		index = k.conversation(filter.Conversation)
	case filter.Family != "":
		index = k.family(filter.Family)
	case filter.Live:
		index = k.live()
	}
	return list(ctx, s, index, page, s.rigRows(workspace, filter, page.Limit+1), func(fields map[string]string) (Rig, bool, error) {
		row, err := parseRig(fields)
		if errors.Is(err, ErrNoRig) {
			return row, false, nil
		}
		return row, filter.Match(row), err
	})
}

// Existing gives the id of the rig that makes opening wanted needless: wanted
// itself, or its conversation's open rig of the same model. It is empty if
// there is none.
func (s *Store) Existing(ctx context.Context, wanted Rig) (string, error) {
	var order *redis.FloatCmd
	var holder *redis.StringCmd
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		order = pipe.ZScore(ctx, keyspace(wanted.WorkspaceID).sessions(), wanted.ID)
		holder = pipe.HGet(ctx, keyspace(wanted.WorkspaceID).slots(), wanted.slot())
	})
	if order.Val() > 0 {
		return wanted.ID, err
	}
	return holder.Val(), err
}

func (r Rig) slot() string { return slot(r.Space, r.ConversationID, r.Model()) }

// Claim writes a new row unless Existing would find a rig, whose id it then
// gives. It fails with rig.RateLimited past one of the workspace's limits.
func (s *Store) Claim(ctx context.Context, row Rig, egress Egress) (existing string, err error) {
	return s.claim(ctx, row, egress, loss{})
}

func (s *Store) claim(ctx context.Context, row Rig, egress Egress, lost loss) (existing string, err error) {
	k, ref := keyspace(row.WorkspaceID), row.Ref()
	keys := []string{k.workspace(), rowKey(ref), egressKey(ref), logKey(ref), k.slots(), k.sessions(), k.live(), k.conversation(row.ConversationID), k.family(row.Family)}
	reply, err := claimScript.Run(ctx, s.redis, keys,
		row.ID, row.slot(), row.Host, encode(row), row.Detail, encode(row.Display), encode(egress), row.MemoryMB, defaultOpensPerMinute, lost.happened,
		row.Opener.TokenID, len(row.Loan.Names) > 0, lost.rival, lost.rivalIsNewer, defaultRecordingMB).Slice()
	if errors.Is(err, redis.Nil) {
		return "", ErrToken
	} else if err != nil {
		return "", failure(err)
	}
	switch reply[0] {
	case "old":
		return reply[1].(string), nil
	case "stale":
		return "", ErrStale
	case "rigs":
		return "", overQuota("the workspace has reached its limit of %d open rigs", reply[1])
	case "memory":
		return "", overQuota("the workspace's rigs have %d MB, and %d more would pass its limit of %d MB", reply[2], row.MemoryMB, reply[1])
	case "recordings":
		return "", recordingsFull(reply[1].(int64))
	case "rate":
		return "", tooFast("opens", reply[1].(int64), reply[2].(int64))
	}
	return "", nil
}

// Move writes again the row of a rig that its host refused, now for another
// host. It reports false if the rig has been closed meanwhile.
func (s *Store) Move(ctx context.Context, row Rig) (bool, error) {
	moved, err := moveScript.Run(ctx, s.redis, []string{rowKey(row.Ref())}, row.Host, encode(row)).Bool()
	return moved, failure(err)
}

// ConversationHosts lists the hosts of the open rigs in row's conversation.
func (s *Store) ConversationHosts(ctx context.Context, row Rig) (hosts []string, err error) {
	k := keyspace(row.WorkspaceID)
	ids, err := s.redis.ZInter(ctx, &redis.ZStore{Keys: []string{k.conversation(row.ConversationID), k.live()}}).Result()
	if err != nil || len(ids) == 0 {
		return nil, failure(err)
	}
	refs := make([]link.Ref, len(ids))
	for i, id := range ids {
		refs[i] = link.Ref{Workspace: row.WorkspaceID, ID: id}
	}
	siblings, err := s.Known(ctx, refs)
	for _, sibling := range siblings {
		if sibling.ID != row.ID && sibling.Space == row.Space {
			hosts = append(hosts, sibling.Host)
		}
	}
	return hosts, err
}

// Discard undoes Claim, unless the rig has been closed meanwhile.
func (s *Store) Discard(ctx context.Context, row Rig) error {
	k, ref := keyspace(row.WorkspaceID), row.Ref()
	keys := []string{k.workspace(), rowKey(ref), egressKey(ref), logKey(ref), k.slots(), k.sessions(), k.live(), k.conversation(row.ConversationID), k.family(row.Family)}
	return failure(discardScript.Run(ctx, s.redis, keys, row.ID).Err())
}

// BeginClose is the Transition to rig.Closing, on whichever host the rig is.
func (s *Store) BeginClose(ctx context.Context, ref link.Ref, reason rig.CloseReason) (Rig, error) {
	return s.transition(ctx, "", true, link.Status{Ref: ref, Phase: rig.Closing, CloseReason: reason})
}

// Transition applies a status to a rig on host and gives the row, or ErrNoRig.
// A status with no Revision is the gateway's own decision. Nothing changes for
// an outdated status or a rig that has ended, and a closing rig can only close.
func (s *Store) Transition(ctx context.Context, host string, status link.Status) (Rig, error) {
	return s.transition(ctx, host, false, status)
}

func (s *Store) transition(ctx context.Context, host string, anyHost bool, status link.Status) (Rig, error) {
	k := keyspace(status.Workspace)
	keys := []string{k.workspace(), rowKey(status.Ref), k.slots(), k.live(), retriesKey(status.Ref), k.events(), k.recordings()}
	pairs, err := transitionScript.Run(ctx, s.redis, keys, status.ID, host, anyHost, status.Revision,
		string(status.Phase), status.Detail, string(status.CloseReason), encode(status.Display), status.Evicted, status.RecordedBytes).StringSlice()
	if err != nil {
		return Rig{}, failure(err)
	}
	fields := make(map[string]string, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		fields[pairs[i]] = pairs[i+1]
	}
	row, err := parseRig(fields)
	if err == nil && row.Phase.Ended() {
		err = s.queueForArchive(ctx, status.Ref, time.Now())
	}
	return row, err
}
