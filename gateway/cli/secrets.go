package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
)

// maxValueInput is far above the gateway's limit, which then gives the reason.
const maxValueInput = 1 << 20

type secretCmd struct {
	Ls     secretLsCmd     `cmd:"" default:"withargs" help:"List the secrets that you may use."`
	Set    secretSetCmd    `cmd:"" help:"Store or replace a secret. Its value is read from standard input."`
	Rotate secretRotateCmd `cmd:"" help:"Replace only a secret's value, from standard input."`
	Grant  secretGrantCmd  `cmd:"" help:"Replace who may use a secret, besides admins."`
	Rm     secretRmCmd     `cmd:"" help:"Delete a secret, and withdraw it from running rigs."`
}

type namedSecret struct {
	Remote
	Name string `arg:"" help:"The secret's name."`
}

// grantFlags take no RIG_* variables, lest one widen a grant unnoticed.
type grantFlags struct {
	Space   []string `env:"-" placeholder:"SPACE" help:"Grant it to this space's tokens."`
	TokenID []string `env:"-" placeholder:"ID" help:"Grant it to the token with this id."`
	Agent   bool     `env:"-" help:"Grant it to the agent token of 'rig up'."`
}

func (f grantFlags) tokens(ctx context.Context, g *Globals, r Remote) ([]string, error) {
	ids := append([]string{}, f.TokenID...)
	if !f.Agent {
		return ids, nil
	}
	local, err := client.LoadCredentials(string(g.DataDir))
	if err != nil || r.URL != "" {
		return nil, errors.New("--agent needs a `rig up` on this machine, and no --url; name a token with --token-id")
	}
	agent, err := client.New(local.URL, local.AgentToken, nil)
	if err != nil {
		return nil, err
	}
	token, err := agent.Me(ctx)
	return append(ids, token.ID), err
}

type secretLsCmd struct{ Remote }

func (c *secretLsCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	list, err := gateway.Secrets(ctx)
	if err != nil {
		return err
	}
	return g.Print(list, secretTable(list.Secrets...))
}

func secretTable(secrets ...schema.Secret) string {
	return Table("NAME VARIABLE HEADER HOSTS SPACES TOKENS UPDATED", secrets, func(s schema.Secret) []any {
		return []any{s.Name, s.Env, s.Header, strings.Join(s.Hosts, ","), strings.Join(s.Spaces, ","), strings.Join(s.Tokens, ","), s.UpdatedAt}
	})
}

type secretSetCmd struct {
	namedSecret
	Host   []string `required:"" env:"-" placeholder:"HOST" help:"Send it to host, *.host or host:port."`
	Env    string   `required:"" env:"-" placeholder:"NAME" help:"The variable that holds its placeholder."`
	Header string   `env:"-" placeholder:"NAME" help:"The header that carries it, if not Authorization."`
	grantFlags
}

func (c *secretSetCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	request := schema.SecretRequest{Name: c.Name, Hosts: c.Host, Env: c.Env, Header: c.Header, Spaces: c.Space}
	if request.Tokens, err = c.tokens(ctx, g, c.Remote); err != nil {
		return err
	}
	if request.Value, err = readValue(ctx); err != nil {
		return err
	}
	secret, err := gateway.PutSecret(ctx, request)
	if err != nil {
		return err
	}
	return g.Print(secret, secretTable(secret))
}

type secretRotateCmd struct{ namedSecret }

func (c *secretRotateCmd) Run(ctx context.Context, g *Globals) error {
	value, err := readValue(ctx)
	if err != nil {
		return err
	}
	return c.change(ctx, g, schema.SecretChange{Value: &value})
}

type secretGrantCmd struct {
	namedSecret
	grantFlags
}

func (c *secretGrantCmd) Run(ctx context.Context, g *Globals) error {
	tokens, err := c.tokens(ctx, g, c.Remote)
	if err != nil {
		return err
	}
	return c.change(ctx, g, schema.SecretChange{Spaces: append([]string{}, c.Space...), Tokens: tokens})
}

func (n namedSecret) change(ctx context.Context, g *Globals, change schema.SecretChange) error {
	gateway, err := n.Connect(g)
	if err != nil {
		return err
	}
	secret, err := gateway.ChangeSecret(ctx, n.Name, change)
	if err != nil {
		return err
	}
	return g.Print(secret, secretTable(secret))
}

type secretRmCmd struct{ namedSecret }

func (c *secretRmCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	if err := gateway.DeleteSecret(ctx, c.Name); err != nil {
		return err
	}
	return g.Print(map[string]string{"name": c.Name}, c.Name)
}

// maxPromptedValue is where term.Terminal begins to drop keys unseen.
const maxPromptedValue = 4096

// readValue takes no flag, since other users and the shell's history can read those.
func readValue(ctx context.Context) (string, error) {
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		state, err := term.MakeRaw(stdin)
		if err != nil {
			return "", fmt.Errorf("hide typing: %w", err)
		}
		defer term.Restore(stdin, state) //nolint:errcheck // There is no other way to restore it.
		value, err := term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{os.Stdin, os.Stderr}, "").ReadPassword("Value (not shown): ")
		if errors.Is(err, io.EOF) {
			return "", exitError{code: exitInterrupted}
		} else if utf8.RuneCountInString(value) >= maxPromptedValue {
			return "", fmt.Errorf("the prompt takes fewer than %d characters; pipe a longer value in", maxPromptedValue)
		}
		return value, err
	}
	value, err := readInput(ctx, os.Stdin, maxValueInput)
	if err == nil && !utf8.Valid(value) {
		err = errors.New("the value is not ASCII; a file saved as UTF-16 must be converted")
	}
	return string(value), err
}
