package sealed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"filippo.io/age"

	"github.com/rigs/rigs/shim/bucket"
)

// Over gives a bucket that seals all that it puts into b, or nil if b is.
func (k Key) Over(b bucket.Bucket) bucket.Bucket {
	if b == nil {
		return nil
	}
	return sealing{b, k}
}

type sealing struct {
	bucket.Bucket
	key Key
}

func (s sealing) Put(ctx context.Context, name string, content io.Reader) error {
	_, err := Object{name, s.key}.Put(ctx, s.Bucket, math.MaxInt64, func(to io.Writer) error {
		_, err := io.Copy(to, content)
		return err
	})
	return err
}

// Get takes an object under another key as missing, so that it can be stored anew.
func (s sealing) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	stored, err := s.Bucket.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	content, err := s.key.open(stored)
	if _, other := errors.AsType[*age.NoIdentityMatchError](err); other {
		err = fmt.Errorf("%s is sealed under another key: %w", name, fs.ErrNotExist)
	}
	if err != nil {
		return nil, errors.Join(err, stored.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{content, stored}, nil
}
