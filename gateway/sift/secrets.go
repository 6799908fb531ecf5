// Package sift tells which files of a worktree hold secrets.
package sift

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// StartBytes is how much of a file is searched for a private key.
const StartBytes = 256 << 10

var (
	secretFolders = []string{".ssh", ".aws", ".azure", ".gnupg", ".kube"}
	// secretEndings are apart from the pattern, which then fails at once on most names.
	secretEndings = strings.Fields(`.env .pem .key .p8 .p12 .pfx .ppk .jks .keystore .kdbx
		.tfvars .tfvars.json .tfvars.backup .tfstate .tfstate.json .tfstate.backup`)
	secretFiles = regexp.MustCompile(`^(` + strings.Join([]string{
		`\.env([._~-].*)?`, `\.envrc`, `\.dev\.vars`, `id_(rsa|dsa|ecdsa|ed25519)(_sk)?`,
		`[._]netrc`, `\.npmrc`, `\.pypirc`, `\.pgpass`, `\.htpasswd`, `\.git-credentials`, `\.dockercfg`, `\.vault-token`, `kubeconfig`,
		`\.?(credentials|secrets?)(\.(json|ya?ml|toml))?`,
	}, "|") + `)$`)
	// templates are what projects keep to show the shape of a secret.
	templates = []string{".example", ".sample", ".template", ".dist"}
	// privateKey finds the body of a key, and not code that only names its header.
	privateKey = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\s|\\r|\\n)*([A-Za-z0-9+/]{20}|Proc-Type:|Version:|Comment:)`)
)

// SecretName reports whether a path is one that usually holds a secret.
func SecretName(name string) bool {
	folders, base := path.Split(strings.ToLower(name))
	for folder := range strings.SplitSeq(folders, "/") {
		if slices.Contains(secretFolders, folder) {
			return true
		}
	}
	if slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(base, ending) }) {
		return true
	}
	return strings.HasSuffix("/"+folders+base, "/.docker/config.json") || secretFiles.MatchString(base) && !slices.Contains(templates, path.Ext(base))
}

// SecretContent reports whether the start of an untracked file holds a private key.
func SecretContent(start []byte) bool {
	return bytes.Contains(start, []byte("PRIVATE KEY")) && privateKey.Match(start)
}
