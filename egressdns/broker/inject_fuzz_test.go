package broker

import (
	"encoding/base64"
	"net/http"
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzWhatIsInjectedIsMasked(f *testing.F) {
	secret := Secret{Placeholder: "held", Value: "the-value-0123456789", Header: "Authorization", Hosts: []string{"forge.test"}}
	b, err := new(Broker).With([]Secret{secret})
	assert.NilError(f, err)
	f.Add("Bearer held")
	f.Add("basic  " + base64.StdEncoding.EncodeToString([]byte("me:held")))
	f.Fuzz(func(t *testing.T, field string) {
		header := http.Header{secret.Header: {field}}
		b.inject(header, "other.test", 443)
		assert.Equal(t, header.Get(secret.Header), field)
		mask := newMask(b.masked, b.inject(header, "forge.test", 443))
		sent := header.Get(secret.Header)
		assert.Assert(t, sent == field || mask.text(sent) != sent, sent)
	})
}
