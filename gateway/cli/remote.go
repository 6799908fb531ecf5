package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
)

// Remote holds the flags of every command that calls a gateway.
type Remote struct {
	URL   string `help:"The gateway's address. By default, that of 'rig up'."`
	Token string `help:"A bearer token. By default, the admin's of 'rig up'."`
}

// Connect calls as the local admin, unless the flags say otherwise.
func (r Remote) Connect(g *Globals) (*client.Client, error) {
	return r.ConnectAs(g, func(local client.Credentials) string { return local.AdminToken })
}

// operator is Remote for the commands that manage hosts.
type operator struct {
	URL   string `help:"The gateway's address. By default, that of 'rig up'."`
	Token string `env:"RIG_OPERATOR_TOKEN,RIG_TOKEN" help:"The operator's token. By default, that of 'rig up'."`
}

func (o operator) Connect(g *Globals) (*client.Client, error) {
	return Remote(o).ConnectAs(g, func(local client.Credentials) string { return local.OperatorToken })
}

// ConnectAs is Connect with another of the local tokens.
func (r Remote) ConnectAs(g *Globals, localToken func(client.Credentials) string) (*client.Client, error) {
	if r.URL != "" {
		// The local token is never sent to another address.
		if r.Token == "" {
			return nil, errors.New("RIG_URL (--url) needs RIG_TOKEN (--token) too")
		}
		return client.New(r.URL, r.Token, nil)
	}
	local, err := client.LoadCredentials(string(g.DataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("nothing is serving from %s; start `rig up`, or set RIG_URL and RIG_TOKEN", g.DataDir)
	}
	if err != nil {
		return nil, err
	}
	return client.New(local.URL, cmp.Or(r.Token, localToken(local)), nil)
}

// rigID is a rig's id as an argument.
type rigID string

// UnmarshalText refuses what an unset shell variable gives.
func (id *rigID) UnmarshalText(text []byte) error {
	if *id = rigID(bytes.TrimSpace(text)); *id == "" {
		return errors.New("the rig's id is empty")
	}
	return nil
}

// ownTerminal stands in for the rig that exec or shell was not given.
type ownTerminal struct {
	Conversation string `default:"cli" help:"With no RIG, use this conversation's terminal, opening it if need be."`
}

func (o ownTerminal) resolve(ctx context.Context, gateway *client.Client, id rigID) (string, error) {
	if id != "" {
		return string(id), nil
	}
	if o.Conversation == "" {
		return "", errors.New("--conversation must not be empty")
	}
	opened, err := gateway.OpenReady(ctx, schema.OpenRequest{Surface: schema.SurfaceTerminal, ConversationID: o.Conversation}, Progress)
	return opened.ID, err
}
