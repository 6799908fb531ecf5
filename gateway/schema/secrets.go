package schema

import "time"

// SecretRequest is the body of POST /v1/secrets, which replaces any secret of
// the same name.
type SecretRequest struct {
	Name   string   `json:"name" required:"true" min:"1" max:"64"`
	Value  string   `json:"value" required:"true" max:"4096"`
	Hosts  []string `json:"hosts" required:"true" single:"true" min:"1" max:"32"`
	Env    string   `json:"env" required:"true" min:"1" max:"128"`
	Header string   `json:"header,omitzero" default:"Authorization" min:"1" max:"128"`
	Spaces []string `json:"spaces,omitzero" trim:"true" single:"true" max:"128"`
	Tokens []string `json:"tokens,omitzero" single:"true" max:"128"`
}

// SecretChange is the body of PATCH /v1/secrets/{name}. It cannot send a value
// somewhere new, which would be a way to read it.
type SecretChange struct {
	Value  *string  `json:"value,omitzero" max:"4096"`
	Spaces []string `json:"spaces,omitzero" trim:"true" single:"true" max:"128"`
	Tokens []string `json:"tokens,omitzero" single:"true" max:"128"`
}

// Secret describes a secret, without its value.
type Secret struct {
	Name   string   `json:"name"`
	Hosts  []string `json:"hosts"`
	Env    string   `json:"env"`
	Header string   `json:"header"`
	// Spaces and Tokens (by id) may open rigs with it, as may the workspace's admins.
	Spaces    []string  `json:"spaces"`
	Tokens    []string  `json:"tokens"`
	UpdatedAt time.Time `json:"updated_at"`
}

// SecretList answers GET /v1/secrets.
type SecretList struct {
	Secrets []Secret `json:"secrets"`
}
