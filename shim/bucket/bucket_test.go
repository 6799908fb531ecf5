package bucket_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/bucket/buckettest"
)

func TestBuckets(t *testing.T) {
	for name, value := range buckettest.Start(t).Env() {
		t.Setenv(name, value)
	}
	s3, err := bucket.OpenS3(t.Context(), " S3://"+buckettest.Name+"/a/prefix/\n")
	if err != nil {
		t.Fatal(err)
	}
	t.Run("s3", func(t *testing.T) { conform(t, s3) })
	t.Run("folder", func(t *testing.T) { conform(t, bucket.Folder(filepath.Join(t.TempDir(), "archive"))) })

	for _, location := range []string{"rigs/prefix", "s3://", "https://s3.example/rigs", "s3://key:secret@rigs", "s3://s3.example:9000/rigs"} {
		if _, err := bucket.OpenS3(t.Context(), location); err == nil || !strings.Contains(err.Error(), "s3://BUCKET/PREFIX") {
			t.Errorf("%s: got %v", location, err)
		}
	}
}

func conform(t *testing.T, b bucket.Bucket) {
	read := func(name string) ([]byte, error) {
		object, err := b.Get(t.Context(), name)
		if err != nil {
			return nil, err
		}
		defer object.Close()
		return io.ReadAll(object)
	}
	inParts := make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(inParts)
	for name, content := range map[string][]byte{"a/large": inParts, "a/b/small": []byte("small"), "ab/kept": []byte("kept")} {
		if err := b.Put(t.Context(), name, bytes.NewReader(content)); err != nil {
			t.Fatal(err)
		}
		if got, err := read(name); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%s: read %d bytes of %d: %v", name, len(got), len(content), err)
		}
	}
	if b.Put(t.Context(), "ab/kept", io.MultiReader(bytes.NewReader(inParts), iotest.ErrReader(io.ErrClosedPipe))) == nil {
		t.Error("half an object was taken")
	}
	if b.Put(t.Context(), "a/../../outside", strings.NewReader("x")) == nil {
		t.Error("a name left the bucket")
	}
	for folder, want := range map[string]int{"a": len(inParts) + len("small"), "never": 0} {
		if got, err := b.Size(t.Context(), folder); err != nil || got != int64(want) {
			t.Errorf("%s has %d bytes, want %d: %v", folder, got, want, err)
		}
	}
	if err := errors.Join(b.Remove(t.Context(), "a"), b.Remove(t.Context(), "never")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a/large", "a/b/small"} {
		if _, err := read(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s after Remove: %v", name, err)
		}
	}
	if got, err := read("ab/kept"); string(got) != "kept" {
		t.Errorf("the neighbour holds %.20q: %v", got, err)
	}
}
