package hostile

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway/e2e/expect"
)

const bombName = "bomb.test"

// serveBomb answers with gzip that never ends. As a secret's host, it has the shim
// unpack that to mask it.
func serveBomb(t *testing.T) (host, authorityFile string) {
	var member bytes.Buffer
	packer := gzip.NewWriter(&member)
	expect.OK(packer.Write(make([]byte, 1<<20))).In(t)
	assert.NilError(t, packer.Close())
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		for err := error(nil); err == nil; {
			_, err = w.Write(member.Bytes())
		}
	}))
	authority := expect.OK(certs.NewSiteAuthority("bomb", bombName)).In(t)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*expect.OK(authority.Leaf(bombName)).In(t)}}
	server.StartTLS()
	t.Cleanup(server.Close)
	authorityFile = filepath.Join(t.TempDir(), "ca.pem")
	assert.NilError(t, os.WriteFile(authorityFile, authority.PEM(), 0o600))
	return fmt.Sprint(bombName, ":", server.Listener.Addr().(*net.TCPAddr).Port), authorityFile
}
