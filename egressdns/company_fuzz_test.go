package egressdns

import (
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzParseProxy(f *testing.F) {
	f.Add("proxy.test:3128")
	f.Add("https://me:p%40ss@[::1]/")
	f.Fuzz(func(t *testing.T, text string) {
		if proxy, err := ParseProxy(text); err == nil {
			again, err := ParseProxy(proxy.String())
			assert.NilError(t, err)
			assert.Equal(t, again.Host, proxy.Host)
		}
	})
}
