package schema

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/rig"
)

// DefaultApprovalTTLS is the ApprovalTTLS of a workspace that has set none.
const DefaultApprovalTTLS = 600

// Rule is what happens to an agent's call.
type Rule string

// The rules.
const (
	RuleAllow Rule = "allow"
	RuleAsk   Rule = "ask"
	RuleDeny  Rule = "deny"
)

var byStrictness = []Rule{RuleAllow, RuleAsk, RuleDeny}

// Stricter reports whether r lets less through than other.
func (r Rule) Stricter(other Rule) bool {
	return slices.Index(byStrictness, r) > slices.Index(byStrictness, other)
}

// ClassRules has a rule for each rig.Class.
type ClassRules struct {
	EnclosureControl Rule `json:"enclosureControl,omitzero" enum:"allow ask deny"`
	NetworkEgress    Rule `json:"networkEgress,omitzero" enum:"allow ask deny"`
	ProcessSpawn     Rule `json:"processSpawn,omitzero" enum:"allow ask deny"`
	PackageInstall   Rule `json:"packageInstall,omitzero" enum:"allow ask deny"`
}

// Policy binds the agents of a workspace or of a space. A class with no rule is allowed.
type Policy struct {
	// ReadOnly denies every call that guardrails judge, observations included.
	ReadOnly bool       `json:"read_only"`
	Classes  ClassRules `json:"classes"`
}

func (p Policy) rule(class rig.Class) (rule Rule) {
	switch class {
	case rig.EnclosureControl:
		rule = p.Classes.EnclosureControl
	case rig.NetworkEgress:
		rule = p.Classes.NetworkEgress
	case rig.ProcessSpawn:
		rule = p.Classes.ProcessSpawn
	case rig.PackageInstall:
		rule = p.Classes.PackageInstall
	}
	return cmp.Or(rule, RuleAllow)
}

// Guardrails answers GET /v1/guardrails. It is the body of PUT, which replaces all of it.
type Guardrails struct {
	Policy
	// Spaces add to the workspace's policy, for the rigs in them.
	Spaces map[string]Policy `json:"spaces" max:"256"`
	// ApprovalTTLS is how long an approval waits for its answer, and then how long the answer holds.
	ApprovalTTLS int `json:"approval_ttl_s,omitzero" min:"1" max:"86400"`
	// Stamp differs after each change.
	Stamp string `json:"-"`
}

// Validate implements rig.Validator. A name that a slip made would bind nobody.
func (g *Guardrails) Validate() error {
	for name := range g.Spaces {
		if name == "" || len(name) > maxSpaceBytes || name != strings.TrimSpace(name) {
			return rig.FieldError("spaces", "has %.64q; a name is 1 to %d bytes, with no white space around it", name, maxSpaceBytes)
		}
	}
	return nil
}

const maxSpaceBytes = 256

// Decide gives the strictest rule that the workspace or the space has for any of the classes.
func (g Guardrails) Decide(space string, classes ...rig.Class) Rule {
	decision := RuleAllow
	for _, policy := range [...]Policy{g.Policy, g.Spaces[space]} {
		if policy.ReadOnly {
			return RuleDeny
		}
		for _, class := range classes {
			if rule := policy.rule(class); rule.Stricter(decision) {
				decision = rule
			}
		}
	}
	return decision
}

// ApprovalStatus is where an approval is in its life.
type ApprovalStatus string

// The statuses.
const (
	ApprovalPending  ApprovalStatus = "pending"
	ApprovalApproved ApprovalStatus = "approved"
	ApprovalDenied   ApprovalStatus = "denied"
	ApprovalUsed     ApprovalStatus = "used"
	ApprovalExpired  ApprovalStatus = "expired"
)

// Approval is an agent's request to make one call. It answers GET and POST /v1/approvals/{id}.
type Approval struct {
	ID        string         `json:"id"`
	Status    ApprovalStatus `json:"status"`
	Principal string         `json:"principal"`
	// TokenID tells agents of one name apart.
	TokenID string `json:"token_id"`
	// RigID is empty for an open, and for the end of a conversation.
	RigID          string `json:"rig_id,omitzero"`
	ConversationID string `json:"conversation_id,omitzero"`
	Space          string `json:"space,omitzero"`
	// Classes are those of the call's that ask.
	Classes []rig.Class `json:"classes"`
	Actions []string    `json:"actions"`
	// Steps is the whole call. Only people get it, and only while it is pending.
	Steps      []ApprovalStep `json:"steps,omitzero"`
	CreatedAt  time.Time      `json:"created_at"`
	ExpiresAt  time.Time      `json:"expires_at"`
	AnsweredBy string         `json:"answered_by,omitzero"`
	Reason     string         `json:"reason,omitzero"`
}

// ApprovalStep is one action of a call, with nothing concealed.
type ApprovalStep struct {
	Action string         `json:"action"`
	Args   map[string]any `json:"args"`
}

// ApprovalList answers GET /v1/approvals with those that are pending, the first to expire first.
type ApprovalList struct {
	Approvals []Approval `json:"approvals"`
}

// The decisions of an ApprovalAnswer.
const (
	DecisionApprove = "approve"
	DecisionDeny    = "deny"
)

// ApprovalAnswer is the body of POST /v1/approvals/{id}.
type ApprovalAnswer struct {
	Decision string `json:"decision" required:"true" enum:"approve deny"`
	// Reason is passed to the agent.
	Reason string `json:"reason,omitzero" max:"1024"`
}

// Approved names, in a log row, the approval that a call waited for or used.
type Approved struct {
	ApprovalID string `json:"approval_id,omitzero"`
	ApprovedBy string `json:"approved_by,omitzero"`
}
