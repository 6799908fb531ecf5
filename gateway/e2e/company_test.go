package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/egressdns/lone"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// decryptingProxy ends TLS under authority, and answers for every site itself.
func decryptingProxy(authority *certs.SiteAuthority, site http.HandlerFunc) http.HandlerFunc {
	config := &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return authority.Leaf(hello.ServerName) }}
	return func(w http.ResponseWriter, _ *http.Request) {
		if client, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			_ = (&http.Server{Handler: site}).Serve(tls.NewListener(lone.Listen(client), config))
		}
	}
}

func TestProxyThatDecrypts(t *testing.T) {
	t.Parallel()
	const token = "a-token-for-the-forge"
	authority, file := expect.OK(certs.NewSiteAuthority("Company", "company.example")).In(t), filepath.Join(t.TempDir(), "company.pem")
	assert.NilError(t, os.WriteFile(file, authority.PEM(), 0o600))
	proxy := serve(t, "127.0.0.1:0", decryptingProxy(authority, func(w http.ResponseWriter, r *http.Request) {
		sent := r.Header.Get("Authorization")
		fmt.Fprintf(w, "<html><title>signed in: %t</title>%s", sent == "Bearer "+token, sent)
	}), nil)
	up := startUp(t, t.TempDir(), "--allow-backend", "runc", "--allow-backend", "qemu-tcg",
		"--egress-resolver", dnstest.Start(t).Addr(), "--egress-proxy", "http://"+at(granted.String(), proxy), "--egress-ca", file)
	expect.OK(up.Admin.PutSecret(t.Context(), schema.SecretRequest{Name: "forge", Value: token, Hosts: []string{"forge.company.example"}, Env: "TOKEN"})).In(t)
	egress := &schema.Egress{Allow: []string{"*.company.example"}}

	t.Run("a virtual machine with a secret", func(t *testing.T) {
		m := open(t, up.Admin, schema.OpenRequest{Backend: "qemu-tcg", Secrets: []string{"forge"}, Egress: egress})
		expect.Text(t, whoami(t, m, "forge.company.example", "$TOKEN"), "signed in: true", "Bearer ********")
		expect.Text(t, whoami(t, m, "wiki.company.example", "$TOKEN"), "signed in: false", "Bearer rigs_placeholder_")
	})
	for _, engine := range []rig.Engine{rig.Chromium, rig.Firefox, rig.WebKit} {
		t.Run(string(engine), func(t *testing.T) {
			request := schema.OpenRequest{Surface: rig.SurfaceBrowser, Engine: engine, Backend: "runc", Egress: egress}
			browser := machine{expect.OK(up.Admin.OpenReady(t.Context(), request, func(string) {})).In(t), up.Admin}
			expect.Text(t, browser.visit(t, "https://wiki.company.example"), "title: signed in: false")
			expect.OK(up.Admin.Close(t.Context(), browser.ID)).In(t)
		})
	}
}
