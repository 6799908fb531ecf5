package schema

import "time"

// WorkspaceRequest is the body of POST /v1/workspaces.
type WorkspaceRequest struct {
	Name string `json:"name" required:"true" min:"1" max:"128"`
}

// WorkspaceChange is the body of PATCH /v1/workspaces/{id}.
type WorkspaceChange struct {
	// AllowContainers lets the workspace's rigs run on a shared kernel.
	AllowContainers bool `json:"allow_containers" required:"true"`
}

// NewWorkspace answers POST /v1/workspaces. AdminToken is a person's.
type NewWorkspace struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	AdminToken string `json:"admin_token"`
}

// PrincipalKind says whether a token is a program's or a person's.
type PrincipalKind string

// The kinds of principal.
const (
	Agent PrincipalKind = "agent"
	Human PrincipalKind = "human"
)

// Role says whether a token may manage its workspace.
type Role string

// The roles.
const (
	Member Role = "member"
	Admin  Role = "admin"
)

// TokenRequest is the body of POST /v1/tokens.
type TokenRequest struct {
	Name           string        `json:"name" required:"true" min:"1" max:"128"`
	Kind           PrincipalKind `json:"kind" required:"true" enum:"agent human"`
	Role           Role          `json:"role,omitzero" default:"member" enum:"member admin"`
	Space          string        `json:"space,omitzero" min:"1" max:"256" trim:"true"`
	ConversationID string        `json:"conversation_id,omitzero" min:"1" max:"256" trim:"true"`
	TTLS           int           `json:"ttl_s,omitzero" min:"1" max:"315360000"`
}

// Token describes a token, without its secret. It answers GET /v1/me.
type Token struct {
	ID             string        `json:"id"`
	WorkspaceID    string        `json:"workspace_id"`
	Name           string        `json:"name"`
	Kind           PrincipalKind `json:"kind"`
	Role           Role          `json:"role"`
	Space          string        `json:"space,omitzero"`
	ConversationID string        `json:"conversation_id,omitzero"`
	// MadeBy has the tokens whose revocation ends this one: its maker last, and before
	// that its maker's own.
	MadeBy []string `json:"made_by,omitzero"`
	// ParentID is set on a console session, which ends with that token.
	ParentID  string    `json:"parent_id,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// NewToken answers POST /v1/tokens.
type NewToken struct {
	Token
	Secret string `json:"token"`
}

// TokenList answers GET /v1/tokens.
type TokenList struct {
	Tokens []Token `json:"tokens"`
	// Next is the `cursor` of the following page, or empty on the last.
	Next string `json:"next"`
}
