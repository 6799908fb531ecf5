package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/mcp"
)

type mcpCmd struct {
	URL          string `help:"The gateway's address. By default, that of 'rig up'."`
	Token        string `help:"A bearer token. By default, the agent's of 'rig up'."`
	Conversation string `help:"Use this conversation's rigs, and leave them open. By default it has its own, and closes them when it exits."`
}

func (c mcpCmd) Run(ctx context.Context, g *cli.Globals) error {
	gateway, err := cli.Remote{URL: c.URL, Token: c.Token}.ConnectAs(g, func(local client.Credentials) string { return local.AgentToken })
	if err != nil {
		return err
	}
	// The rigs must be closed even if the client has died.
	signal.Ignore(syscall.SIGPIPE)
	return mcp.Relay(ctx, gateway, c.Conversation, os.Stdin, os.Stdout)
}
