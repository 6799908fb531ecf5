package preview

import (
	"bufio"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzAnAppsHeaders(f *testing.F) {
	f.Add("Location: http://localhost:3000/a?b\r\nSet-Cookie: a=b; Domain=example.test\r\nX-Accel-Redirect: /x\r\nConnection: a, b")
	f.Fuzz(func(t *testing.T, fields string) {
		response, err := http.ReadResponse(bufio.NewReader(strings.NewReader("HTTP/1.1 302 Found\r\n"+fields+"\r\n\r\n")), nil)
		if err != nil {
			return
		}
		defer response.Body.Close()
		header, app := response.Header, site{origin: "https://app.test", port: 3000}
		given := header.Get("Location")
		app.outbound(header)
		assert.Equal(t, header.Get("X-Accel-Redirect"), "")
		for _, line := range header.Values("Set-Cookie") {
			if cookie, err := http.ParseSetCookie(line); err == nil {
				assert.Assert(t, cookie.Domain == "" && cookie.Name != credentialName, line)
			}
		}
		if moved := header.Get("Location"); moved != given && moved != "" {
			to, err := url.Parse(moved)
			assert.Assert(t, err == nil && to.Host == "app.test", "%q became %q", given, moved)
		}
	})
}
