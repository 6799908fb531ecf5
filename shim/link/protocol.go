// Package link is the protocol between gateways and shims: wire calls over
// mutual TLS. Each side listens, and keeps its connections to the other open.
//
// Shims call Report on any gateway. Gateways make every other call, on the shim
// that hosts a rig.
package link

import (
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sealed"
	"github.com/rigs/rigs/shim/wire"
)

// Protocol is the link's version, agreed in the TLS handshake (ALPN).
const Protocol = "rigs-link/1"

// Calls that a shim answers. One that names a rig which the shim does not hold
// fails with rig.NotFound.
const (
	// Open admits a rig and starts its machine, or fails with rig.NoCapacity or
	// rig.Unsupported having started nothing.
	Open wire.Method[OpenRequest, Status] = "open"
	// Close answers once the machine and its files are gone.
	Close wire.Method[CloseRequest, Status] = "close"
	// Act runs one action. With Stream set, output arrives on wire.Data and
	// wire.Stderr as it is written. The caller carries out a copy_file: it waits
	// for one wire.Data frame, copies, and sends a Copied.
	Act wire.Method[ActRequest, ActReply] = "act"
	// SetEgress replaces a rig's allowlist.
	SetEgress wire.Method[SetEgressRequest, wire.None] = "set_egress"
	// Denied lists what the gate refused lately, newest first.
	Denied wire.Method[Ref, []rig.Denial] = "denied"
	// Terminal runs a shell on a PTY: wire.Data both ways, and wire.Resize from
	// the caller. Cancelling the call hangs up.
	Terminal wire.Method[TerminalRequest, TerminalExit] = "terminal"
)

// Report is the call that a gateway answers. It renews the host's lease.
const Report wire.Method[HostReport, ReportAck] = "report"

// Ref names a rig.
type Ref struct {
	Workspace string
	ID        string
}

// Egress is a rig's allowlist. A shim ignores a revision older than the one it has.
type Egress struct {
	Revision    int64
	Allow, Deny []string
}

// OpenRequest holds everything that a shim needs to run a rig.
type OpenRequest struct {
	Ref
	Model     rig.Model
	Backend   string
	Size      rig.Size
	Image     Image
	Env       rig.Env
	Secrets   Secrets
	Egress    Egress
	ExpiresAt time.Time
	Keepsake  Keepsake
	// Idle is how long the rig may go unused before it is parked. It is closed
	// after twice that.
	Idle time.Duration
	// Hibernate has the rig go to disk where it would be closed as idle or evicted.
	Hibernate bool
	// DiskKey seals the workspace's root disks in the archive.
	DiskKey sealed.Key
	// Snapshot, if set, is what the machine starts from.
	Snapshot *Snapshot
	// Profile, if set, is a profile.State that the browser takes before the rig is ready.
	Profile []byte
	// Recording is nil for a rig that is not recorded.
	Recording *Recording
	// Evict lets the host close unused rigs to make room.
	Evict bool
	// Wait is how long to hold the answer until the rig has left
	// rig.Provisioning. Later changes arrive by Report.
	Wait time.Duration
}

// Status is a rig's state on its host.
type Status struct {
	Ref
	// Revision starts at 1 and rises with each change. Statuses can arrive twice
	// and out of order; the highest stands.
	Revision    int64
	Phase       rig.Phase
	Detail      string
	CloseReason rig.CloseReason
	Display     *rig.Display
	// Evicted marks a rig.IdleTimeout that came early, for want of memory.
	Evicted bool
	// RecordedBytes is the stored size of its recording. Growth alone sends no status.
	RecordedBytes int64
}

// CloseRequest ends a rig.
type CloseRequest struct {
	Ref
	Reason rig.CloseReason
}

// ActRequest is an action whose audit row is already written.
type ActRequest struct {
	Ref
	// Seq is the row's number. A shim refuses one that it has run, unless Key
	// shows the call to be a retry.
	Seq  int64
	Verb string
	// Args is the verb's argument struct, encoded by wire.Marshal.
	Args []byte
	// Key is a digest of the principal, the Idempotency-Key and the batch step,
	// or empty. A call with a known Key joins the first or gets its result.
	Key string
	// Fingerprint is a digest of the request. A known Key with another
	// Fingerprint is refused.
	Fingerprint string
	// Stream asks for output as it is written. Cancelling a streamed call that
	// has no Key ends the action; any other runs on.
	Stream bool
	// Attended makes a call that is not streamed end the same way.
	Attended bool
	Actor    Actor
	// Extends marks an action that shares the row Seq with earlier ones.
	Extends bool
	// Lineage and Entry are the row's, for the shim to keep. See Recall.
	Lineage string
	Entry   []byte
	// Live marks a person's input from a live view, whose result nobody reads.
	Live bool
}

// ActReply is a successful action's answer.
type ActReply struct {
	// Result is the rig.Result as JSON, ready to send on.
	Result []byte
}

// SetEgressRequest replaces a rig's allowlist.
type SetEgressRequest struct {
	Ref
	Egress Egress
}

// TerminalRequest opens a shell.
type TerminalRequest struct {
	Ref
	Actor      Actor
	Cols, Rows uint16
}

// TerminalExit is how a shell ended.
type TerminalExit struct {
	ExitCode int
	// Moved means that the shell goes on at the rig's next host, having had Taken bytes of input.
	Moved bool
	Taken int64
}

// Offer is one model of rig that a host can run on one backend.
type Offer struct {
	Model          rig.Model     `json:"model"`
	Backend        string        `json:"backend"`
	Isolation      rig.Isolation `json:"isolation"`
	EgressEnforced bool          `json:"egress_enforced"`
}

// Host describes a shim. Its id is the name in its certificate.
type Host struct {
	// Address is where gateways dial it.
	Address string `json:"address"`
	// Boot changes each time the shim starts. Machines die with their shim, so
	// rigs placed under another Boot are gone.
	Boot string `json:"boot"`
	// Offers is in order of preference.
	Offers       []Offer `json:"offers"`
	FreeMemoryMB int     `json:"free_memory_mb"`
	// MemoryMB is what would be free with no machine running.
	MemoryMB int `json:"memory_mb"`
	Rigs     int `json:"rigs"`
	// Cached lists the machines whose packs the host has.
	Cached []Cached `json:"cached,omitzero"`
	// DrainBy is set while the host takes no new rigs. It closes those left then.
	DrainBy time.Time `json:"drain_by,omitzero"`
	// Leaving is set once the shim is stopping and takes no more rigs.
	Leaving bool `json:"leaving"`
}

// Outcome is how an action ended, for the audit log.
type Outcome struct {
	Ref
	Seq int64
	// Outcome is a value of rig.Outcome.
	Outcome string
	// Notice is set for a detached action, and rises with each that a shim reports.
	Notice int64 `cbor:",omitempty"`
}

// HostReport is sent every ReportInterval, and at once when a Status changes.
// Statuses and Outcomes are sent again until a Report succeeds.
type HostReport struct {
	Host Host
	// Roll is set on the periodic reports, and then Live lists every rig that
	// the shim holds.
	Roll bool
	Live []Ref
	// Epochs lists, on a roll, the rigs whose control has ever changed.
	Epochs   []Epoch
	Statuses []Status
	Outcomes []Outcome
	// Lineages lists, on a roll, the rigs that are held or ended lately, under the
	// lineage of Redis that is known to have all of their writes.
	Lineages map[string][]Ref
	// Renew asks for a new certificate for the caller's key.
	Renew bool
}

// ReportAck answers a HostReport.
type ReportAck struct {
	// Close lists rigs that were closed or failed while the shim was out of reach.
	Close []CloseRequest
	// DrainBy is set once the operator has asked this run of the shim to drain.
	DrainBy time.Time
	// Restoration answers a roll.
	Restoration Restoration
	// Certificate answers Renew.
	Certificate []byte
}

// Timing of host leases.
const (
	ReportInterval = 2 * time.Second
	// Lease is how long after its last report a host's rigs count as lost.
	Lease = 30 * time.Second
)
