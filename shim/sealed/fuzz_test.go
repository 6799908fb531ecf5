package sealed_test

import (
	"bytes"
	"io"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/sealed"
)

func FuzzOnlyWhatWasSealedOpens(f *testing.F) {
	const content = "content"
	key := sealed.Derived("a secret that every run shares")
	var whole bytes.Buffer
	assert.NilError(f, key.Write(&whole, func(to io.Writer) error { _, err := io.WriteString(to, content); return err }))
	f.Add(whole.Bytes())
	f.Fuzz(func(t *testing.T, stream []byte) {
		var opened bytes.Buffer
		if key.Read(bytes.NewReader(stream), func(from io.Reader) error { _, err := opened.ReadFrom(from); return err }) == nil {
			assert.Equal(t, opened.String(), content)
		}
	})
}
