package gateway_test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway"
	"github.com/rigs/rigs/shim/rig"
)

// raw sends text as it is, and reads the answer while the connection is still open.
func (w *world) raw(text string) reply {
	conn := must(net.Dial("tcp", strings.TrimPrefix(w.gateway.url, "http://")))
	defer conn.Close()
	same(w.t, conn.SetDeadline(time.Now().Add(patience)), nil)
	go fmt.Fprint(conn, text)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	same(w.t, err, nil)
	defer response.Body.Close()
	return read(w.t, response)
}

func TestEveryRefusalIsAProblem(t *testing.T) {
	w := newWorld(t)
	w.agent.do("GET /nowhere", "").refused(404, rig.NotFound, "")
	w.agent.do("PUT /v1/rigs", "").refused(405, rig.Invalid, "")
	w.agent.do("BREW /v1/rigs", "").refused(405, rig.Invalid, "")
	w.agent.do("GET /v1/me", "", "X-Long", strings.Repeat("x", 17<<10)).refused(431, rig.TooLarge, "")
	w.agent.do("POST /v1/rigs", "{", "Content-Type", "multipart/form-data; boundary=x").refused(400, rig.Invalid, "body")
	w.agent.do("POST /v1/rigs", "{}", "Content-Encoding", "gzip").refused(400, rig.Invalid, "Content-Encoding")
	w.agent.do("GET /v1/rigs?%ff=%ff", "").refused(400, rig.Invalid, "\uFFFD")
	w.agent.do("GET /v1/me", "", "Host", "rebound.example", "X-Forwarded-Host", "localhost").refused(403, rig.Forbidden, "")
	w.agent.do("GET /v1/me", "", "Host", "LocalHost:1").is(200)
	w.raw("nonsense\r\n\r\n").refused(400, rig.Invalid, "")
	w.raw("POST /v1/rigs HTTP/1.1\r\nHost: localhost\r\nAuthorization: bearer "+w.agent.token+"\r\n\r\n").refused(400, rig.Invalid, "surface")
}

func TestBodyLimitsHoldOnTheStream(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	announce := func(token, path string, size int) reply {
		return w.raw(fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
			path, token, size, strings.Repeat(" ", 8<<10)))
	}
	actions := "/v1/rigs/" + r.ID + "/actions"
	announce(w.agent.token, "/v1/rigs", 1<<20+1).refused(413, rig.TooLarge, "body")
	announce(w.agent.token, actions, 32<<20+1).refused(413, rig.TooLarge, "body")
	chunked := func(size int) reply {
		body := terminalWith("")
		return w.agent.send(w.agent.request("POST /v1/rigs", io.MultiReader(strings.NewReader(body), strings.NewReader(strings.Repeat(" ", size-len(body))))))
	}
	chunked(1 << 20).is(201)
	chunked(1<<20+1).refused(413, rig.TooLarge, "body")
	w.agent.act(r, `{"action":"write_file","path":"f","text":"`+strings.Repeat("x", 5<<20)+`"}`).is(200)

	w.admin.do("DELETE /v1/tokens/"+w.agent.me().ID, "").is(204)
	announce(w.agent.token, actions, 1<<20).refused(401, rig.Unauthenticated, "")
}

func TestHTTPSAndThePublicURL(t *testing.T) {
	w := newWorld(t)
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	certificate, config := donor.TLS.Certificates[0], w.config()
	config.TLSCert = filepath.Join(t.TempDir(), "both.pem")
	config.TLSKey = config.TLSCert
	same(t, os.WriteFile(config.TLSCert, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))})...), 0o600), nil)
	secure := w.admin
	secure.client, secure.url = donor.Client(), strings.Replace(w.addGateway(config).url, "http", "https", 1)
	r := secure.open("")
	conn, _ := secure.dial(secure.link(r, `{"lane":"control"}`).URL, "")
	expect(t, conn, websocket.MessageBinary, "80x24")

	config = w.config()
	config.PublicURL = "https://rigs.example/under/"
	proxied := w.admin.via(w.addGateway(config))
	proxied.do("GET /v1/me", "", "Host", "rigs.example").is(200)
	holds(t, proxied.link(r, `{"lane":"control"}`).URL, "wss://rigs.example/under/rig/terminal/"+r.ID+"?")
}

func TestRunRefusesABadConfig(t *testing.T) {
	w := newWorld(t)
	refusal := func(change func(*gateway.Config)) string {
		config := w.config()
		change(&config)
		return fmt.Sprint(gateway.Run(t.Context(), config))
	}
	holds(t, refusal(func(c *gateway.Config) { c.Secret = nil }), "secret")
	holds(t, refusal(func(c *gateway.Config) { c.OperatorToken = "" }), "operator token")
	holds(t, refusal(func(c *gateway.Config) { c.PublicURL = "rigs.example" }), "public URL")
	holds(t, refusal(func(c *gateway.Config) { c.TLSKey = "key.pem" }), "certificate")
	same(t, strings.Contains(refusal(func(c *gateway.Config) { c.RedisURL = "redis://:hunter2@local host" }), "hunter2"), false)
	same(t, w.redis.Client.Incr(t.Context(), "rigs:format").Err(), nil)
	holds(t, refusal(func(*gateway.Config) {}), "upgrade the gateway")
}
