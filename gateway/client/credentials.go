package client

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"
)

// Credentials is client.json, which `rig up` keeps in its data folder while it serves.
type Credentials struct {
	URL           string `json:"url"`
	WorkspaceID   string `json:"workspace_id"`
	OperatorToken string `json:"operator_token"`
	// AdminToken is a person's, with the role admin.
	AdminToken string `json:"admin_token"`
	// AgentToken is an agent's, with the role member.
	AgentToken string `json:"agent_token"`
}

// CredentialsPath gives the path of a data folder's client.json.
func CredentialsPath(dataDir string) string { return filepath.Join(dataDir, "client.json") }

// LoadCredentials reads a data folder's client.json.
func LoadCredentials(dataDir string) (Credentials, error) {
	var credentials Credentials
	data, err := os.ReadFile(CredentialsPath(dataDir))
	if err != nil {
		return credentials, err
	}
	if err := json.Unmarshal(data, &credentials); err != nil {
		return credentials, fmt.Errorf("read %s: %w", CredentialsPath(dataDir), err)
	}
	return credentials, nil
}

// Save writes client.json in one step, for its owner only.
func (c Credentials) Save(dataDir string) error {
	data, err := json.Marshal(c, jsontext.Multiline(true))
	if err != nil {
		return err
	}
	return renameio.WriteFile(CredentialsPath(dataDir), append(data, '\n'), 0o600, renameio.WithTempDir(dataDir))
}
