// Package rig is the vocabulary that gateways, shims and clients share:
// surfaces, phases, verbs and errors. It imports nothing else of ours.
package rig

import "time"

// Surface is the public name for what a rig presents.
type Surface string

// The surfaces. A terminal is SurfaceComputer with the exec marker.
const (
	SurfaceComputer Surface = "computer"
	SurfaceBrowser  Surface = "browser"
	SurfaceMobile   Surface = "mobile"
	SurfaceIOS      Surface = "ios"
)

// Kind is a surface with the exec marker folded in, so that a terminal is
// never taken for a desktop.
type Kind string

// The kinds.
const (
	Terminal Kind = "terminal"
	Desktop  Kind = "desktop"
	Browser  Kind = "browser"
	Mobile   Kind = "mobile"
	IOS      Kind = "ios"
)

// KindOf folds the exec marker into a surface.
func KindOf(surface Surface, exec bool) Kind {
	switch {
	case surface != SurfaceComputer:
		return Kind(surface)
	case exec:
		return Terminal
	default:
		return Desktop
	}
}

// Surface is the inverse of KindOf.
func (k Kind) Surface() (surface Surface, exec bool) {
	if k == Terminal || k == Desktop {
		return SurfaceComputer, k == Terminal
	}
	return Surface(k), false
}

// Engine names a browser engine. It is empty for other kinds.
type Engine string

// The engines.
const (
	Chromium Engine = "chromium"
	Firefox  Engine = "firefox"
	WebKit   Engine = "webkit"
)

// Model is what a rig is for life. A conversation holds one rig of each.
type Model struct {
	Kind   Kind   `json:"kind"`
	Engine Engine `json:"engine,omitempty"`
}

// String gives "terminal" or "browser-firefox".
func (m Model) String() string {
	if m.Engine == "" {
		return string(m.Kind)
	}
	return string(m.Kind) + "-" + string(m.Engine)
}

// Phase is where a rig is in its life.
type Phase string

// The phases.
const (
	Provisioning Phase = "provisioning"
	Ready        Phase = "ready"
	Parked       Phase = "parked"
	Closing      Phase = "closing"
	Closed       Phase = "closed"
	Failed       Phase = "failed"
)

// OpenPhases lists those of a rig that has not ended.
func OpenPhases() []Phase { return []Phase{Provisioning, Ready, Parked, Closing} }

// Ended reports whether the rig's machine is gone for good.
func (p Phase) Ended() bool { return p == Closed || p == Failed }

// CloseReason says why a rig ended.
type CloseReason string

// The close reasons.
const (
	Requested         CloseReason = "requested"
	IdleTimeout       CloseReason = "idleTimeout"
	TTLExpired        CloseReason = "ttlExpired"
	ConversationEnded CloseReason = "conversationEnded"
	WorkspaceGone     CloseReason = "workspaceGone"
	ServerShutdown    CloseReason = "serverShutdown"
	BackendFailure    CloseReason = "backendFailure"
)

// Isolation is the boundary between a rig and its host.
type Isolation string

// The isolation levels.
const (
	IsolationVM        Isolation = "vm"
	IsolationContainer Isolation = "container"
	IsolationNone      Isolation = "none"
)

// Display is a screen size in guest pixels.
type Display struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// Size is what a machine is given.
type Size struct {
	MemoryMB int `json:"memory_mb"`
	VCPUs    int `json:"vcpus"`
	// DiskMB is the room for writes, on top of the image.
	DiskMB int `json:"disk_mb"`
}

// Rig is a rig as the API shows it.
type Rig struct {
	ID             string            `json:"id"`
	WorkspaceID    string            `json:"workspace_id"`
	Surface        Surface           `json:"surface"`
	Exec           bool              `json:"exec"`
	Engine         Engine            `json:"engine,omitempty"`
	Backend        string            `json:"backend"`
	Isolation      Isolation         `json:"isolation"`
	EgressEnforced bool              `json:"egress_enforced"`
	Phase          Phase             `json:"phase"`
	Detail         string            `json:"detail"`
	CloseReason    CloseReason       `json:"close_reason,omitempty"`
	Display        *Display          `json:"display"`
	Controller     *string           `json:"controller"`
	Private        bool              `json:"private"`
	ControlRequest *ControlRequest   `json:"control_request"`
	ConversationID string            `json:"conversation_id"`
	Space          string            `json:"space,omitempty"`
	Labels         map[string]string `json:"labels"`
	Host           string            `json:"host"`
	// Image is empty for the host's default. ImageNote says why a setting was ignored.
	Image     string `json:"image,omitempty"`
	ImageNote string `json:"image_note,omitempty"`
	// EgressNote names the hosts of its snapshot that its opener could not grant.
	EgressNote string `json:"egress_note,omitempty"`
	// PrivateNote is what a person should know before typing secrets. Only the
	// answer to a private takeover has it.
	PrivateNote string `json:"private_note,omitempty"`
	// Parent is the rig that this was forked from, at the row ParentSeq of its log.
	// Family is the first rig of that line.
	Parent    string `json:"parent,omitempty"`
	ParentSeq int64  `json:"parent_seq,omitzero"`
	Family    string `json:"family,omitempty"`
	// Snapshot is the id of the one that this was opened from.
	Snapshot string `json:"snapshot,omitempty"`
	// Recorded says that its screen or terminal is kept for replay.
	Recorded bool `json:"recorded"`
	// Profile is the id of the one that this browser was opened with.
	Profile string `json:"profile,omitempty"`
	Size
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Model gives the rig's kind and engine.
func (r Rig) Model() Model { return Model{Kind: KindOf(r.Surface, r.Exec), Engine: r.Engine} }

// Denial is a destination that a rig tried and the gate refused.
type Denial struct {
	Name   string    `json:"name"`
	Port   uint16    `json:"port,omitempty"`
	Reason string    `json:"reason"`
	Count  int       `json:"count"`
	At     time.Time `json:"at"`
}
