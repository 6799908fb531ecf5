package link

import "github.com/rigs/rigs/shim/wire"

// Redis can fail over and forget its last writes, so a shim keeps a copy of
// them. A lineage names an unbroken run of Redis's writes. When it changes, a
// rig takes nothing until a gateway has recalled that copy and written it back.
const (
	// Witness gives a shim a write that no Act carries. It answers false for a
	// write of another lineage than the rig's, which must then have no effect.
	Witness wire.Method[Write, bool] = "witness"
	// Recall moves a rig to a lineage, and gives what its shim remembers. It also
	// answers for a rig that ended lately.
	Recall wire.Method[Standing, Memory] = "recall"
)

// Standing is the lineage that a rig is in.
type Standing struct {
	Ref
	Lineage string
}

// Row is an audit row, already redacted, or only a later outcome of one.
type Row struct {
	Seq int64
	// Entry is opaque to a shim.
	Entry   []byte
	Outcome string
	// Key and Fingerprint are those of the ActRequest.
	Key, Fingerprint string
}

// Write is what one script left in Redis.
type Write struct {
	Standing
	// Row has no Seq if none was written.
	Row     Row
	Control Control
	Egress  StoredEgress
}

// StoredEgress is an allowlist in a form that is opaque to a shim.
type StoredEgress struct {
	Revision int64
	Stored   []byte
}

// Origin is what a gateway needs to write a rig's row again. Seal keeps a host
// from making one up.
type Origin struct {
	Facts []byte
	Seal  string
}

// Memory is a shim's copy of what Redis should hold for a rig.
type Memory struct {
	Origin  Origin
	Status  Status
	Control Control
	Egress  StoredEgress
	// Rows holds the recent ones in order of arrival, some more than once.
	Rows []Row
	// LastSeq is the highest number seen, even if Rows no longer has it.
	LastSeq int64
}

// Keepsake starts a rig's Memory.
type Keepsake struct {
	Lineage string
	Origin  Origin
	Egress  StoredEgress
}

// Restoration is what a roll call made of a host's Lineages.
type Restoration struct {
	// Restored lists the rigs of which Redis again has all that the shim has.
	Restored []Standing
	// Unknown lists the running rigs that Redis lacks and cannot be given.
	Unknown []Ref
	// Unfinished is set while some rig is in neither state.
	Unfinished bool
}
