package sift

import (
	"archive/tar"
	"bytes"
	"io"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

// shortWriter stops a sparse file, whose holes cost no input.
type shortWriter struct{ bytes.Buffer }

func (w *shortWriter) Write(data []byte) (int, error) {
	if w.Len() > 1<<20 {
		return 0, io.ErrShortWrite
	}
	return w.Buffer.Write(data)
}

func TestTheNamesLeftOutAreBounded(t *testing.T) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for i := range 17 {
		assert.NilError(t, archive.WriteHeader(&tar.Header{Name: strings.Repeat("x", maxLeftBytes/16-i) + "/.env"}))
	}
	assert.NilError(t, archive.Close())
	_, err := Archive(io.Discard, &packed)
	assert.ErrorIs(t, err, errManySecrets)
}

func FuzzArchive(f *testing.F) {
	var seed bytes.Buffer
	archive := tar.NewWriter(&seed)
	for _, name := range []string{"a/../.env", "main.go"} {
		assert.NilError(f, archive.WriteHeader(&tar.Header{Name: name}))
	}
	assert.NilError(f, archive.Close())
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		var sifted shortWriter
		if _, err := Archive(struct{ io.Writer }{&sifted}, bytes.NewReader(data)); err != nil {
			return
		}
		left, err := Archive(io.Discard, &sifted)
		assert.NilError(t, err)
		assert.Equal(t, len(left), 0, "a second sifting found %q", left)
	})
}
