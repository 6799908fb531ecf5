package e2e

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/bucket/buckettest"
)

// The worst moment to crash is when the object is in S3 and its record is not complete.
func TestAGatewayCrashesDuringASnapshot(t *testing.T) {
	t.Parallel()
	server := buckettest.Start(t)
	s3 := httputil.NewSingleHostReverseProxy(server.URL)
	landed := make(chan string, 1)
	var held atomic.Bool
	s3.ModifyResponse = func(answer *http.Response) error {
		request := answer.Request
		query := request.URL.Query()
		finishes := request.Method == http.MethodPost && query.Has("uploadId") || request.Method == http.MethodPut && !query.Has("partNumber")
		if _, name, ok := strings.Cut(request.URL.Path, "/fleet/snapshots/"); ok && finishes && !held.Swap(true) {
			landed <- "snapshots/" + name
			<-request.Context().Done()
		}
		return nil
	}
	front := httptest.NewServer(s3)
	t.Cleanup(front.Close)
	archive, fleet := server.Open("fleet"), archivingFleet(t, plain(t), server, front.URL)
	m := open(t, fleet.Admin, schema.OpenRequest{})
	m.startJob(t, counterJob)
	m.run(t, "until [ -s /tmp/count ]; do sleep 0.1; done")
	before, request := m.tally(t), schema.SnapshotRequest{Name: "nightly"}

	failed := make(chan error, 1)
	go func() {
		_, err := m.api.TakeSnapshot(t.Context(), m.ID, request)
		failed <- err
	}()
	var object string
	select {
	case object = <-landed:
	case err := <-failed:
		t.Fatalf("the snapshot ended before the crash: %v", err)
	}
	exists := func() bool {
		content, err := archive.Get(t.Context(), object)
		if !errors.Is(err, fs.ErrNotExist) {
			assert.NilError(t, expect.OK(content, err).In(t).Close())
		}
		return err == nil
	}
	expect.Eventually(t, "the object is in S3", exists)
	fleet.Gateway.Kill()
	if <-failed == nil {
		t.Error("the snapshot succeeded")
	}
	assert.NilError(t, fleet.StartGateway(t.Context()))
	expect.Same(t, snapshotsOf(t, m.api), nil)
	m.wantCounting(t, before)
	expect.Eventually(t, "the object is swept", func() bool { return !exists() })

	m.snapshot(t, request)
	expect.OK(restore(t, m.api, schema.OpenRequest{Snapshot: request.Name})).In(t).wantCounting(t, before)
}
