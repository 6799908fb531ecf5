package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
)

// certificate is self-signed.
type certificate struct {
	certFile, keyFile string
	pem               string
	pool              *x509.CertPool
}

func newCertificate(t *testing.T, names ...string) certificate {
	t.Helper()
	key := expect.OK(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).In(t)
	// It starts a minute ago, so that a guest with a stale clock rejects it.
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "fixture"}, DNSNames: names,
		NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	der := expect.OK(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)).In(t)
	dir := t.TempDir()
	c := certificate{
		certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem"),
		pem: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), pool: x509.NewCertPool(),
	}
	c.pool.AppendCertsFromPEM([]byte(c.pem))
	assert.NilError(t, os.WriteFile(c.certFile, []byte(c.pem), 0o600))
	assert.NilError(t, os.WriteFile(c.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: expect.OK(x509.MarshalPKCS8PrivateKey(key)).In(t)}), 0o600))
	return c
}

// newSite serves a greeting, a git repository and a download that never ends.
func newSite(t *testing.T) http.Handler {
	t.Helper()
	root := t.TempDir()
	create := exec.CommandContext(t.Context(), "sh", "-ec",
		`git init -q repo; cd repo; echo cloned >README; git add README; git -c user.name=fixture -c user.email=fixture@site.test commit -qm first`)
	create.Dir, create.Env = root, []string{"PATH=" + os.Getenv("PATH")}
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("make a repository (`make setup` installs git): %v\n%s", err, output)
	}
	site := http.NewServeMux()
	site.Handle("/repo/", &cgi.Handler{
		Path: expect.OK(exec.LookPath("git")).In(t), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	})
	site.HandleFunc("/hello", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello from the fixture") })
	site.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "the first part")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	return site
}

// server is a web server on loopback that counts its connections.
type server struct {
	port           int
	accepted, live atomic.Int64
}

// serve speaks TLS if it is given a certificate.
func serve(t *testing.T, address string, site http.Handler, secure *certificate) *server {
	t.Helper()
	listener := expect.OK(net.Listen("tcp", address)).In(t)
	s := &server{port: listener.Addr().(*net.TCPAddr).Port}
	web := &httptest.Server{Listener: listener, Config: &http.Server{Handler: site, ConnState: func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.accepted.Add(1)
			s.live.Add(1)
		case http.StateClosed:
			s.live.Add(-1)
		default:
		}
	}}}
	if secure == nil {
		web.Start()
	} else {
		web.TLS = &tls.Config{Certificates: []tls.Certificate{expect.OK(tls.LoadX509KeyPair(secure.certFile, secure.keyFile)).In(t)}}
		web.StartTLS()
	}
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	return s
}
