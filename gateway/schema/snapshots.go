package schema

import (
	"regexp"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/rig"
)

// SnapshotPrefix begins every snapshot's id, and no snapshot's name.
const SnapshotPrefix = "snap-"

var snapshotName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._-]*$`) })

// ForkRequest is the body of POST /v1/rigs/{id}/fork. The answer is a RigList.
type ForkRequest struct {
	Count int `json:"count,omitzero" default:"1" min:"1" max:"64"`
}

// SnapshotRequest is the body of POST /v1/rigs/{id}/snapshots.
type SnapshotRequest struct {
	Name string `json:"name,omitzero" min:"1" max:"128" log:"plain"`
	TTLS int    `json:"ttl_s,omitzero" default:"2592000" min:"1" max:"31536000"`
}

// Validate implements rig.Validator.
func (r *SnapshotRequest) Validate() error {
	if r.Name == "" {
		return nil
	}
	return tidyName(&r.Name, SnapshotPrefix)
}

// Snapshot is a rig's saved memory, processes and disk.
type Snapshot struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// RigID is the rig that it was taken of, and Seq the row of that rig's log.
	RigID          string      `json:"rig_id"`
	Seq            int64       `json:"seq"`
	Surface        rig.Surface `json:"surface"`
	Exec           bool        `json:"exec"`
	Engine         rig.Engine  `json:"engine,omitempty"`
	Backend        string      `json:"backend"`
	Image          string      `json:"image,omitempty"`
	ConversationID string      `json:"conversation_id"`
	Space          string      `json:"space,omitempty"`
	rig.Size
	// Bytes is what it takes in the archive.
	Bytes     int64     `json:"bytes"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Model gives the kind and engine of the rigs that open from it.
func (s Snapshot) Model() rig.Model {
	return rig.Model{Kind: rig.KindOf(s.Surface, s.Exec), Engine: s.Engine}
}

// SnapshotList answers GET /v1/snapshots.
type SnapshotList struct {
	Snapshots []Snapshot `json:"snapshots"`
	// Next is the `cursor` of the following page, or empty on the last.
	Next string `json:"next"`
}
