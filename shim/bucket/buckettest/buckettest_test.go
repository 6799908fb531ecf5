package buckettest_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/shim/bucket/buckettest"
)

// Packages run at once, each with its own server.
func TestAServerOutlivesAnother(t *testing.T) {
	first := buckettest.Start(t).Open("")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	second, stop, err := buckettest.Serve(ctx, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	err = second.Open("").Put(ctx, "theirs", strings.NewReader("2"))
	stop()
	if err = errors.Join(err, first.Put(ctx, "ours", strings.NewReader("1"))); err != nil {
		t.Fatal(err)
	}
	if _, err := first.Get(ctx, "theirs"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading the other server's object gave %v", err)
	}
}
