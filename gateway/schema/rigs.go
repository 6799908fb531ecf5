// Package schema holds the bodies of the public API, for the gateway and its
// clients. Requests are read by rig.Decode, which gives their tags meaning.
package schema

import (
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/shim/rig"
)

// SurfaceTerminal is short for rig.SurfaceComputer with the exec marker.
const SurfaceTerminal rig.Surface = "terminal"

const (
	maxLabelNameBytes  = 64
	maxLabelValueBytes = 256
)

// OpenRequest is the body of POST /v1/rigs. The answer is a rig.Rig.
type OpenRequest struct {
	Surface        rig.Surface       `json:"surface,omitzero" enum:"terminal computer browser mobile ios"`
	Exec           *bool             `json:"exec,omitzero"`
	Engine         rig.Engine        `json:"engine,omitzero" enum:"chromium firefox webkit"`
	ConversationID string            `json:"conversation_id,omitzero" trim:"true" min:"1" max:"256"`
	Backend        string            `json:"backend,omitzero" min:"1" max:"64"`
	Egress         *Egress           `json:"egress,omitzero"`
	Labels         map[string]string `json:"labels,omitzero" max:"64"`
	MemoryMB       int               `json:"memory_mb,omitzero" min:"256"`
	VCPUs          int               `json:"vcpus,omitzero" min:"1"`
	DiskMB         int               `json:"disk_mb,omitzero" min:"256"`
	TTLS           int               `json:"ttl_s,omitzero" min:"1"`
	Env            rig.Env           `json:"env,omitzero"`
	Image          string            `json:"image,omitzero" min:"1" max:"512"`
	Secrets        []string          `json:"secrets,omitzero" single:"true" max:"16"`
	Record         bool              `json:"record,omitzero"`
	Profile        string            `json:"profile,omitzero" min:"1" max:"128" log:"plain"`
	Snapshot       string            `json:"snapshot,omitzero" min:"1" max:"128" log:"plain"`
}

// Model gives the kind and engine that the request asks for.
func (r *OpenRequest) Model() rig.Model {
	model := rig.Model{Kind: rig.KindOf(r.Surface, r.Exec != nil && *r.Exec), Engine: r.Engine}
	if model.Kind == rig.Browser && model.Engine == "" {
		model.Engine = rig.Chromium
	}
	return model
}

// Validate implements rig.Validator.
func (r *OpenRequest) Validate() error {
	if r.Surface == "" && r.Snapshot != "" {
		return nil // It is checked once the snapshot has given the surface.
	} else if r.Surface == "" {
		return rig.FieldError("surface", "is required")
	}
	kind := r.Model().Kind
	if r.Exec != nil && *r.Exec != (kind == rig.Terminal) {
		return rig.FieldError("exec", "cannot be %t on the surface %s", *r.Exec, r.Surface)
	}
	if r.Engine != "" && kind != rig.Browser {
		return rig.FieldError("engine", "applies only to the surface browser")
	}
	if r.Egress != nil && kind.IsDevice() {
		return kind.NoEgressError()
	}
	if len(r.Env) > 0 && kind.IsDevice() {
		return rig.FieldError("env", "does not apply to the surface %s", r.Surface)
	}
	if len(r.Secrets) > 0 && kind != rig.Terminal {
		return rig.FieldError("secrets", "applies only to terminals")
	}
	for name, value := range r.Labels {
		if name == "" || strings.Contains(name, "=") || len(name) > maxLabelNameBytes || len(value) > maxLabelValueBytes {
			return rig.FieldError("labels", "has %.64q; a name is 1 to %d bytes with no \"=\", and a value at most %d bytes",
				name, maxLabelNameBytes, maxLabelValueBytes)
		}
	}
	if r.Profile != "" && (kind != rig.Browser || r.Snapshot != "") {
		return rig.FieldError("profile", "applies only to the surface browser, with no snapshot")
	}
	return nil
}

// RigList answers GET /v1/rigs and DELETE /v1/conversations/{id}.
type RigList struct {
	Rigs []rig.Rig `json:"rigs"`
	// Next is the `cursor` of the following page, or empty on the last.
	Next string `json:"next"`
}

// Egress is an allowlist: the body of PUT /v1/rigs/{id}/egress, where Allow is
// required, and an addition to the default on open.
type Egress struct {
	Allow []string `json:"allow" max:"1024"`
	Deny  []string `json:"deny,omitzero" max:"1024"`
	// Denied is that of an EgressState which is sent back.
	Denied ReadOnly `json:"denied,omitzero"`
}

// DecodeLoose takes a plain list as the entries to allow.
func (e *Egress) DecodeLoose(value any) error {
	switch value.(type) {
	case []any:
		value = map[string]any{"allow": value}
	case map[string]any:
	default:
		return errors.New("must be a list of hosts, or an object with allow and deny")
	}
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return rig.Decode(body, e)
}

// EgressState answers GET and PUT /v1/rigs/{id}/egress.
type EgressState struct {
	Allow []string `json:"allow"`
	Deny  []string `json:"deny"`
	// Denied lists recent refusals, newest first. Only GET fills it.
	Denied []rig.Denial `json:"denied"`
}

// Lane is what a signed link opens.
type Lane string

// The lanes.
const (
	LaneWatch   Lane = "watch"
	LaneControl Lane = "control"
	LaneFiles   Lane = "files"
)

// LinkRequest is the body of POST /v1/rigs/{id}/links.
type LinkRequest struct {
	Lane Lane `json:"lane" required:"true" enum:"watch control files preview cdp"`
	TTLS int  `json:"ttl_s,omitzero" default:"600" min:"1" max:"86400"`
	// Subject lets an admin's backend name the person who gets the link.
	Subject string `json:"subject,omitzero" min:"1" max:"128"`
	Port    int    `json:"port,omitzero" min:"1" max:"65535"`
}

// Link is a signed link.
type Link struct {
	// ID names a preview link, so that it can be revoked.
	ID  string `json:"id,omitzero"`
	URL string `json:"url"`
	// Query is the signed query string, with no leading "?".
	Query     string    `json:"query"`
	ExpiresAt time.Time `json:"expires_at"`
}
