package sift

import (
	"strings"
	"testing"
)

func TestSecretNames(t *testing.T) {
	for _, name := range strings.Fields(".env a/.Env.production prod.env id_ed25519 tls/a.KEY .aws/config .npmrc secrets.yml .docker/config.json") {
		if !SecretName(name) {
			t.Errorf("%s would be sent", name)
		}
	}
	for _, name := range strings.Fields(".env.example env.go .environment/a secrets.go id_rsa.pub keys.ts credentials/index.js config.json") {
		if SecretName(name) {
			t.Errorf("%s would stay behind", name)
		}
	}
}
