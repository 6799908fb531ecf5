package schema

import "time"

// DrainRequest is the body of POST /v1/hosts/{id}/drain.
type DrainRequest struct {
	// TimeoutS is how long the host's rigs get to finish.
	TimeoutS int `json:"timeout_s,omitzero" default:"3600" min:"1" max:"604800"`
}

// JoinTokenRequest is the body of POST /v1/join-tokens.
type JoinTokenRequest struct {
	// Reusable lets any number of hosts join, and not only one.
	Reusable bool `json:"reusable,omitzero"`
	TTLS     int  `json:"ttl_s,omitzero" default:"3600" min:"1" max:"31536000"`
}

// JoinToken describes a join token, without its secret.
type JoinToken struct {
	ID        string    `json:"id"`
	Reusable  bool      `json:"reusable"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// NewJoinToken answers POST /v1/join-tokens.
type NewJoinToken struct {
	JoinToken
	Secret string `json:"token"`
}

// JoinTokenList answers GET /v1/join-tokens with those that a host could use.
type JoinTokenList struct {
	Tokens []JoinToken `json:"tokens"`
}
