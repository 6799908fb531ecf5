package sealed_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/sealed"
)

func TestASealingBucket(t *testing.T) {
	const content = "a root disk"
	dir := t.TempDir()
	read := func(secret string) (string, error) {
		object, err := sealed.Derived(secret).Over(bucket.Folder(dir)).Get(t.Context(), "disk")
		if err != nil {
			return "", err
		}
		defer object.Close()
		got, err := io.ReadAll(object)
		return string(got), err
	}
	assert.NilError(t, sealed.Derived("ours").Over(bucket.Folder(dir)).Put(t.Context(), "disk", strings.NewReader(content)))
	got, err := read("ours")
	assert.NilError(t, err)
	assert.Equal(t, got, content)
	_, err = read("theirs")
	assert.ErrorIs(t, err, fs.ErrNotExist)

	path := filepath.Join(dir, "disk")
	stored, err := os.ReadFile(path)
	assert.NilError(t, err)
	assert.Assert(t, !strings.Contains(string(stored), content))
	for damaged, words := range map[string]string{
		strings.Replace(string(stored), "rigs-sealed/1", "rigs-sealed/2", 1): "its format is",
		string(stored[:len(stored)-1]):                                       "authenticate",
	} {
		assert.NilError(t, os.WriteFile(path, []byte(damaged), 0o600))
		_, err := read("ours")
		assert.ErrorContains(t, err, words)
	}
}
