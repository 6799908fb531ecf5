package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	secretsFile    = "secrets.json"
	secretsVersion = 1
)

// secrets is what `rig up` must remember outside Redis.
type secrets struct {
	Version       int    `json:"version"`
	Secret        string `json:"secret"`
	OperatorToken string `json:"operator_token"`
	// Workspaces has one entry for each Redis that this folder was used with,
	// so that trying another --redis loses no token.
	Workspaces []workspace `json:"workspaces"`

	dir string
}

type workspace struct {
	ID         string `json:"id"`
	AdminToken string `json:"admin_token"`
	AgentToken string `json:"agent_token"`
}

// loadSecrets reads a data folder's secrets, making them on first use.
func loadSecrets(dir string) (*secrets, error) {
	path := filepath.Join(dir, secretsFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		s := &secrets{Version: secretsVersion, Secret: rand.Text() + rand.Text(), OperatorToken: "rigop_" + rand.Text(), dir: dir}
		return s, s.save()
	}
	if err != nil {
		return nil, err
	}
	s := &secrets{dir: dir}
	if err := json.Unmarshal(data, s); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if s.Version != secretsVersion {
		return nil, fmt.Errorf("%s has format %d, but this version of Rigs reads format %d", path, s.Version, secretsVersion)
	}
	return s, nil
}

func (s *secrets) save() error {
	data, err := json.Marshal(s, jsontext.Multiline(true))
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(s.dir, secretsFile), append(data, '\n'), 0o600, renameio.WithTempDir(s.dir))
}

// ensureWorkspace gives a workspace whose two tokens the gateway accepts,
// making whatever is missing.
func (s *secrets) ensureWorkspace(ctx context.Context, operator *client.Client) (*workspace, error) {
	own, err := s.findWorkspace(ctx, operator)
	if err != nil {
		return nil, err
	}
	if own == nil {
		if len(s.Workspaces) > 0 {
			slog.Warn("Redis knows none of the saved admin tokens, so a new workspace is made")
		}
		made, err := operator.CreateWorkspace(ctx, "local")
		if err != nil {
			return nil, err
		}
		s.Workspaces = append(s.Workspaces, workspace{ID: made.ID, AdminToken: made.AdminToken})
		own = &s.Workspaces[len(s.Workspaces)-1]
	}
	if own.AgentToken != "" {
		if ok, err := accepted(ctx, operator.WithToken(own.AgentToken)); ok || err != nil {
			return own, err
		}
	}
	agent, err := operator.WithToken(own.AdminToken).CreateToken(ctx, schema.TokenRequest{Name: "agent", Kind: schema.Agent})
	own.AgentToken = agent.Secret
	return own, errors.Join(err, s.save())
}

func (s *secrets) findWorkspace(ctx context.Context, operator *client.Client) (*workspace, error) {
	for i := range s.Workspaces {
		if ok, err := accepted(ctx, operator.WithToken(s.Workspaces[i].AdminToken)); ok || err != nil {
			return &s.Workspaces[i], err
		}
	}
	return nil, nil
}

func accepted(ctx context.Context, c *client.Client) (bool, error) {
	_, err := c.Me(ctx)
	if rig.HasCode(err, rig.Unauthenticated) {
		return false, nil
	}
	return err == nil, err
}
