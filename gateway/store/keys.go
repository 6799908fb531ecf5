package store

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const (
	formatKey = "rigs:format"
	// hostsKey is a hash of Host by id.
	hostsKey = "rigs:hosts"
)

// placementsKey is a hash of Placement by rig id.
func placementsKey(host string) string { return "rigs:placements:" + host }

// keyspace names one workspace's keys.
type keyspace string

func (k keyspace) key(name string) string { return "rigs:{" + string(k) + "}:" + name }

// workspace is a hash: name, settings, log_commands, counter, and gone once deleted.
func (k keyspace) workspace() string { return k.key("workspace") }

// token is a hash: info, and hash until it is revoked.
func (k keyspace) token(id string) string { return k.key("token:" + id) }

// These are sorted sets of ids, scored by the workspace's counter.
func (k keyspace) tokens() string                { return k.key("tokens") }
func (k keyspace) sessions() string              { return k.key("rig_sessions") }
func (k keyspace) live() string                  { return k.key("rig_sessions:live") }
func (k keyspace) conversation(id string) string { return k.key("rig_sessions:conversation:" + id) }

// tokenExpiries is a sorted set of ids, scored by Unix milliseconds.
func (k keyspace) tokenExpiries() string { return k.key("tokens:expiries") }

// slots is a hash from slot to the rig that fills it.
func (k keyspace) slots() string { return k.key("slots") }

func (k keyspace) ticket(key string) string { return k.key("ticket:" + key) }

// events is a capped stream, each entry a schema.Event.
func (k keyspace) events() string { return k.key("events") }

// signin holds a token's id until its code is used.
func (k keyspace) signin(digest string) string { return k.key("signin:" + digest) }

// slot names the place of a conversation's one open rig of a model.
func slot(space, conversation string, model rig.Model) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", space, conversation, model))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// rowKey is a hash that parseRig reads.
func rowKey(ref link.Ref) string { return keyspace(ref.Workspace).key("rig:" + ref.ID) }

// egressKey holds an Egress.
func egressKey(ref link.Ref) string { return keyspace(ref.Workspace).key("rig_egress:" + ref.ID) }

// logKey is a hash: "<seq>" is a row and "o<seq>" its outcome.
func logKey(ref link.Ref) string { return keyspace(ref.Workspace).key("rig_action_log:" + ref.ID) }

// retriesKey is a hash from Retry.Key to "<seq> <fingerprint>".
func retriesKey(ref link.Ref) string { return keyspace(ref.Workspace).key("rig_retries:" + ref.ID) }
