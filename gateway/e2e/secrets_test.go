package e2e

import (
	"archive/zip"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// lending is a terminal that was lent a forge's token, behind a company's proxy.
type lending struct {
	machine
	*forge
	up      *stack.Up
	tools   *server
	tunnels atomic.Int64
}

func TestSecrets(t *testing.T) {
	t.Parallel()
	l := &lending{forge: newForge(t)}
	l.site.HandleFunc("/whoami", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "you sent ", r.Header.Get("Authorization"))
	})
	l.tools = serveNpm(t)
	proxy := serve(t, "127.0.0.1:0", http.HandlerFunc(l.tunnel), nil)
	l.up = startUp(t, t.TempDir(), append(l.flags(), "--allow-backend", "runc", "--egress-proxy", "http://"+at(granted.String(), proxy))...)
	l.cli(t, "set", "forge", "--host", strings.ToUpper(l.host), "--env", "FORGE_TOKEN").fed("\ufeff"+*l.token.Load()+"\r\n").exits(t, 0)
	id := rigCLI(t, "open", "--data-dir", l.up.DataDir, "--backend", "runc", "--secret", "forge", "--egress", l.host, "--egress", l.mirror(), "--egress", at("mirror.test", l.tools)).exits(t, 0).stdout
	l.machine = machine{expect.OK(l.up.Admin.Rig(t.Context(), strings.TrimSpace(id))).In(t), l.up.Admin}

	t.Run("git clones and pushes with no set-up", l.testGit)
	t.Run("curl", l.testCurl)
	t.Run("pip", l.testPip)
	t.Run("npm", l.testNpm)
	t.Run("the token is nowhere in the clear", func(t *testing.T) { l.wantTokenHidden(t, l.up, l.machine) })
	t.Run("only those granted a secret use it", l.testGrants)
	t.Run("bad secrets are refused by field", l.testRefusals)
	t.Run("changes reach a running rig", l.testChanges)
	if through, all := l.tunnels.Load(), l.accepted.Load(); through < all {
		t.Errorf("%d of the forge's %d connections came through the proxy", through, all)
	}
}

func (l *lending) mirror() string { return at("mirror.test", l.server) }

func (l *lending) cli(t *testing.T, args ...string) *command {
	return rigCLI(t, append([]string{"--data-dir", l.up.DataDir, "secret"}, args...)...)
}

// tunnel is a proxy that leads only to the fixtures.
func (l *lending) tunnel(w http.ResponseWriter, r *http.Request) {
	to := map[string]*server{l.host: l.server, l.mirror(): l.server, at("mirror.test", l.tools): l.tools}[r.Host]
	if r.Method != http.MethodConnect || to == nil {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if to == l.server {
		l.tunnels.Add(1)
	}
	server, err := net.Dial("tcp", at(granted.String(), to))
	if err != nil {
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	_, _ = io.Copy(server, client)
}

func whoami(t *testing.T, m machine, host, token string) string {
	t.Helper()
	_, output := m.try(t, `curl -sS -H "Authorization: Bearer `+token+`" https://`+host+"/whoami")
	return output
}

func (l *lending) testGit(t *testing.T) {
	// Three megabytes make git send its pack in chunks.
	commit := l.run(t, `set -e; git clone -q `+l.url+` first 2>/dev/null; cd first; head -c 3M /dev/urandom >noise; git add .
		git -c user.name=agent -c user.email=agent@forge.test commit -qm noise; git push -q origin main
		git clone -q https://someone:$FORGE_TOKEN@`+l.host+`/repo.git ../second; cmp noise ../second/noise; git rev-parse HEAD`)
	if pushed := l.git(t, "rev-parse", "main"); pushed != commit {
		t.Errorf("the forge has %s, want %s", pushed, commit)
	}
}

func (l *lending) testCurl(t *testing.T) {
	expect.Text(t, whoami(t, l.machine, l.host, "$FORGE_TOKEN"), "you sent Bearer ********")
	expect.Text(t, whoami(t, l.machine, l.mirror(), "$FORGE_TOKEN"), "unknown credentials: Bearer rigs_placeholder_")
	issuer := "curl -sS -o /dev/null -w '%{certs}' https://"
	expect.Text(t, l.run(t, issuer+l.host), "Rigs credential broker")
	if certs := l.run(t, issuer+l.mirror()); strings.Contains(certs, "Rigs") || !strings.Contains(certs, "fixture") {
		t.Errorf("a host with no secret showed these certificates:\n%s", certs)
	}
}

func (l *lending) testPip(t *testing.T) {
	const wheel = "lent-1.0-py3-none-any.whl"
	l.site.HandleFunc("/simple/lent/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `<a href="/%s">%[1]s</a>`, wheel)
	})
	l.site.HandleFunc("/"+wheel, func(w http.ResponseWriter, _ *http.Request) {
		archive := zip.NewWriter(w)
		defer archive.Close()
		for name, text := range map[string]string{
			"lent.py": "print('installed')", "lent-1.0.dist-info/RECORD": "",
			"lent-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lent\nVersion: 1.0\n", "lent-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
		} {
			file, _ := archive.Create(name)
			fmt.Fprint(file, text)
		}
	})
	expect.Text(t, l.run(t, "pip install -q --disable-pip-version-check -i https://__token__:$FORGE_TOKEN@"+l.host+"/simple lent && python -m lent"), "installed")
}

// serveNpm offers this machine's Node, and its npm with the modules beside it.
func serveNpm(t *testing.T) *server {
	cli := expect.OK(filepath.EvalSymlinks(expect.OK(exec.LookPath("npm")).In(t))).In(t)
	modules, names := filepath.Join(cli, "../../.."), "npm"
	if modules == "/usr/share/nodejs" {
		names = "." // Debian's npm bundles nothing.
	}
	site := nodeSite(t)
	site.Handle("/npm", serveTar("--dereference", "--ignore-failed-read", "--directory", modules, names))
	return serve(t, "127.0.0.1:0", site, nil)
}

func (l *lending) testNpm(t *testing.T) {
	source, tools := t.TempDir(), at("mirror.test", l.tools)
	assert.NilError(t, os.CopyFS(source, fstest.MapFS{
		"package/package.json": {Data: []byte(`{"name":"lent","version":"1.0.0"}`)}, "package/index.js": {Data: []byte(`console.log("installed")`)},
	}))
	l.site.Handle("/npm/lent.tgz", serveTar("--gzip", "--directory", source, "package"))
	l.site.HandleFunc("/npm/lent", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"name":"lent","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"lent","version":"1.0.0","dist":{"tarball":"https://%s/npm/lent.tgz"}}}}`, l.host)
	})
	installNode(t, l.machine, tools)
	expect.Text(t, l.run(t, `set -eo pipefail; mkdir -p /var/tmp/node_modules app; curl -fsS http://`+tools+`/npm | tar -x -C /var/tmp/node_modules
		cd app; echo {} >package.json; echo '//`+l.host+`/npm/:_authToken=${FORGE_TOKEN}' >.npmrc
		node /var/tmp/node_modules/npm/bin/npm-cli.js install --no-audit --no-update-notifier --registry https://`+l.host+`/npm/ lent
		node --require lent --eval 0`), "installed")
}

func (l *lending) testGrants(t *testing.T) {
	ctx, admin := t.Context(), l.up.Admin
	request := schema.OpenRequest{Surface: schema.SurfaceTerminal, Backend: "runc", Secrets: []string{"forge"}, Egress: &schema.Egress{Allow: []string{l.host}}}
	expect.OK(admin.ChangeSettings(ctx, schema.SettingsChange{EgressGrantable: []string{l.host}})).In(t)
	spaced := admin.WithToken(expect.OK(admin.CreateToken(ctx, schema.TokenRequest{Name: "ci", Kind: schema.Agent, Role: schema.Admin, Space: "ci"})).In(t).Secret)
	_, err := l.up.Agent.Open(ctx, request, 0)
	expect.Code(t, err, rig.Forbidden)
	_, err = spaced.PutSecret(ctx, l.secret())
	expect.Code(t, err, rig.Forbidden)
	expect.Code(t, spaced.DeleteSecret(ctx, "forge"), rig.Forbidden)
	if listed := expect.OK(spaced.Secrets(ctx)).In(t).Secrets; len(listed) != 0 {
		t.Errorf("a token with no grant sees %v", listed)
	}

	l.cli(t, "grant", "forge", "--agent", "--space", "ci").exits(t, 0)
	byToken, bySpace := open(t, l.up.Agent, request), open(t, spaced, request)
	placeholder := byToken.run(t, "echo $FORGE_TOKEN")
	expect.Text(t, whoami(t, byToken, l.host, placeholder), "you sent")
	l.cli(t, "grant", "forge", "--space", "ci").exits(t, 0)
	expect.Text(t, whoami(t, byToken, l.host, placeholder), "unknown credentials")
	expect.Text(t, whoami(t, bySpace, l.host, placeholder), "you sent")

	request.Secrets, request.ConversationID = nil, "unlent"
	expect.Text(t, whoami(t, open(t, admin, request), l.host, placeholder), "unknown credentials")
	request.Secrets = []string{"forge"}
	_, err = admin.Open(ctx, request, 0)
	expect.Code(t, err, rig.Invalid)
}

func (l *lending) testRefusals(t *testing.T) {
	for field, spoil := range map[string]func(*schema.SecretRequest){
		"name":      func(r *schema.SecretRequest) { r.Name = "a/b" },
		"value":     func(r *schema.SecretRequest) { r.Value += "\r\nHost: mirror.test" },
		"env":       func(r *schema.SecretRequest) { r.Env = "A=B" },
		"header":    func(r *schema.SecretRequest) { r.Header = "host" },
		"hosts[0]":  func(r *schema.SecretRequest) { r.Hosts = []string{"*"} },
		"hosts[1]":  func(r *schema.SecretRequest) { r.Hosts = append(r.Hosts, "forge.test:80") },
		"hosts[2]":  func(r *schema.SecretRequest) { r.Hosts = append(r.Hosts, "*.forge.test", "*.github.io") },
		"tokens[0]": func(r *schema.SecretRequest) { r.Tokens = []string{r.Value} },
	} {
		request := l.secret()
		spoil(&request)
		_, err := l.up.Admin.PutSecret(t.Context(), request)
		if err == nil || rig.AsError(err, "").Field != field || strings.Contains(err.Error(), *l.token.Load()) {
			t.Errorf("a bad %s gave %#v", field, err)
		}
	}
	if listed := l.cli(t, "--json").exits(t, 0).stdout; !strings.Contains(listed, l.host) || strings.Contains(listed, *l.token.Load()) {
		t.Errorf("the list reads %s", listed)
	}
}

func (l *lending) testChanges(t *testing.T) {
	placeholder := l.run(t, "echo $FORGE_TOKEN")
	token := l.renewToken()
	expect.Text(t, whoami(t, l.machine, l.host, placeholder), "unknown credentials: Bearer ********")
	l.cli(t, "rotate", "forge").fed(token).exits(t, 0)
	expect.Text(t, whoami(t, l.machine, l.host, placeholder), "you sent")

	moved := l.secret()
	moved.Hosts = []string{l.mirror()}
	expect.OK(l.up.Admin.PutSecret(t.Context(), moved)).In(t)
	expect.Text(t, whoami(t, l.machine, l.host, placeholder), "unknown credentials: Bearer "+placeholder)
	expect.Text(t, whoami(t, l.machine, l.mirror(), placeholder), "you sent")
	expect.Text(t, l.run(t, "git ls-remote https://"+l.mirror()+"/repo.git && echo reached"), "reached")

	expect.OK(l.api.SetEgress(t.Context(), l.ID, schema.Egress{Allow: []string{l.host}})).In(t)
	expect.Text(t, whoami(t, l.machine, l.mirror(), placeholder), "Could not resolve")
	expect.Text(t, l.run(t, "echo ${FORGE_TOKEN-unset}"), "unset")
	expect.OK(l.api.SetEgress(t.Context(), l.ID, schema.Egress{Allow: []string{l.mirror()}})).In(t)
	expect.Text(t, whoami(t, l.machine, l.mirror(), "$FORGE_TOKEN"), "you sent")

	l.cli(t, "rm", "forge").exits(t, 0)
	expect.Text(t, whoami(t, l.machine, l.mirror(), placeholder), "unknown credentials: Bearer "+placeholder)
	expect.Text(t, l.cli(t, "rm", "forge").exits(t, 1).stderr, "no such secret")
	awaitText(t, &l.up.Stderr, "a secret was deleted")
	expect.Text(t, l.up.Stderr.String(), "a secret was stored", "a secret was changed")
}
