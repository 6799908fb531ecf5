package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
)

// forge is a code host on TLS that answers only requests with its token, as a
// bearer token or a Basic password. It starts with one empty repository.
type forge struct {
	*server
	// site holds what is behind the token.
	site        *http.ServeMux
	dns         *dnstest.Server
	certificate certificate
	token       atomic.Pointer[string]
	// host is "forge.test:PORT". The name mirror.test leads to the same server.
	host string
	// url and dir are the repository's, from a rig and on this machine.
	url, dir string
}

func newForge(t *testing.T) *forge {
	t.Helper()
	root := t.TempDir()
	f := &forge{site: http.NewServeMux(), dns: dnstest.Start(t), certificate: newCertificate(t, "forge.test", "mirror.test"), dir: filepath.Join(root, "repo.git")}
	f.renewToken()
	f.git(t, "init", "--quiet", "--bare", "--initial-branch", "main")
	backend := &cgi.Handler{
		Path: expect.OK(exec.LookPath("git")).In(t), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=fixture"},
	}
	f.site.HandleFunc("/repo.git/", func(w http.ResponseWriter, r *http.Request) {
		r.TransferEncoding = nil // net/http/cgi refuses chunks, which git sends in a large push.
		backend.ServeHTTP(w, r)
	})
	f.server = serve(t, "127.0.0.1:0", http.HandlerFunc(f.authenticate), &f.certificate)
	f.dns.SetA("forge.test", granted)
	f.dns.SetA("mirror.test", granted)
	f.host = at("forge.test", f.server)
	f.url = "https://" + f.host + "/repo.git"
	return f
}

func (f *forge) renewToken() string {
	token := "forge-" + rand.Text()
	f.token.Store(&token)
	return token
}

func (f *forge) authenticate(w http.ResponseWriter, r *http.Request) {
	token := *f.token.Load()
	if _, password, _ := r.BasicAuth(); password != token && r.Header.Get("Authorization") != "Bearer "+token {
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		http.Error(w, "unknown credentials: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		return
	}
	f.site.ServeHTTP(w, r)
}

// git runs on the forge's repository.
func (f *forge) git(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_DIR=" + f.dir}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v (`make setup` installs git): %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// flags let a `rig up` find and trust the forge.
func (f *forge) flags() []string {
	return []string{"--egress-resolver", f.dns.Addr(), "--egress-allow-cidr", granted.String() + "/32", "--egress-ca", f.certificate.certFile}
}

// secret is the token under the name "forge", in the variable FORGE_TOKEN.
func (f *forge) secret() schema.SecretRequest {
	return schema.SecretRequest{Name: "forge", Value: *f.token.Load(), Hosts: []string{f.host}, Env: "FORGE_TOKEN"}
}

// wantTokenHidden searches a terminal's files and environment, the
// daemon's output, and the data directory with Redis's own log of writes.
func (f *forge) wantTokenHidden(t *testing.T, up *stack.Up, m machine) {
	t.Helper()
	token := *f.token.Load()
	places := map[string]string{
		"the daemon's output": up.Stdout.String() + up.Stderr.String(),
		// The search itself must not bring the token into the rig.
		"the rig": m.run(t, "env; sudo grep -rhaoE 'forge-[A-Z2-7]{26}|Basic [A-Za-z0-9+/=]+' ~ /tmp /etc /run /var/log /usr/local /proc/[0-9]*/environ 2>/dev/null; true"),
	}
	assert.NilError(t, filepath.WalkDir(up.DataDir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			places["the data directory"] += string(data)
		}
		return err
	}))
	expect.Text(t, places["the data directory"], `"env":"FORGE_TOKEN"`)
	for place, text := range places {
		for _, spelling := range []string{token, base64.RawStdEncoding.EncodeToString([]byte(token[:30])), base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))} {
			if strings.Contains(text, spelling) {
				t.Errorf("%s holds the token, as %s", place, spelling)
			}
		}
	}
}
