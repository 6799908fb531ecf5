package desktop_test

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/desktop"
)

// The page shows the end of what was typed in its title.
const typingPage = `<!doctype html><meta charset=utf-8><title>Empty</title>
<textarea autofocus style="width:100%;height:90vh" oninput="document.title = value.slice(-4)"></textarea>`

const serveSite = `exec python3 -c '
import http.server, ssl
server, tls = http.server.ThreadingHTTPServer(("127.0.0.1", 8443), http.server.SimpleHTTPRequestHandler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("site.pem")
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()'`

func TestBrowsersTrustTheOperatorsAuthoritiesAndTakeText(t *testing.T) {
	unrelated, err := certs.NewSiteAuthority("Unrelated", "test")
	assert.NilError(t, err)
	authority, err := certs.NewSiteAuthority("Company", "localhost")
	assert.NilError(t, err)
	leaf, err := authority.Leaf("localhost")
	assert.NilError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(leaf.PrivateKey)
	assert.NilError(t, err)
	u := user{t, start(t, machinetest.Runc, desktop.Surface{Roots: slices.Concat(unrelated.PEM(), authority.PEM())})}
	u.shell("cat >page.html", []byte(typingPage)...)
	u.shell("cat >site.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Certificate[0]})...)
	u.shell("cat >>site.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	_, err = u.machine.Guest.Start(t.Context(), guest.Command{Argv: guest.Bash(serveSite)})
	assert.NilError(t, err)

	u.shell(`curl -sSf --retry 100 --retry-delay 1 --retry-connrefused https://localhost:8443/`)
	u.shell(`bash -ic 'test -s "$NODE_EXTRA_CA_CERTS"'`)
	for _, name := range []string{"chromium", "firefox-esr", "epiphany"} {
		t.Run(name, func(t *testing.T) { testBrowser(user{t, u.machine}, name) })
	}
}

func testBrowser(u user, program string) {
	text := multilingual + randomText(' ', '~', 300) + randomText('一', '龥', 150) + "done"
	// As a launcher would, it gets the session's environment.
	u.open("Empty", `mapfile -d '' env </proc/$(pgrep -x xfwm4)/environ; exec env "${env[@]}" `+program+` https://localhost:8443/page.html`)
	u.eventually("the page to take the focus", func() bool {
		u.do("left_click", args{"coordinate": []int{500, 400}})
		u.do("type", args{"text": "test", "screenshot": true})
		return strings.Contains(u.title(), "test")
	})
	u.key("ctrl+a")
	u.do("type", args{"text": text})
	u.eventually("the page to take the text", func() bool { return strings.Contains(u.title(), "done") })
	var copied string
	u.eventually("the text to be copied", func() bool {
		u.key("ctrl+a ctrl+c")
		copied = u.do("clipboard_read", nil).Text
		return strings.Contains(copied, "done")
	})
	if diff := cmp.Diff(rig.Fence(text), copied); diff != "" {
		u.Error(diff)
	}
	u.do("clipboard_write", args{"text": "other"})
}
