package web

import (
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gofiber/fiber/v2"
)

// get gives the status, headers and decoded body of a path.
func get(t *testing.T, bundle fs.FS, path string, header http.Header) (int, http.Header, string) {
	t.Helper()
	app := fiber.New()
	route(app, bundle)
	request := httptest.NewRequest(http.MethodGet, path, nil)
	request.Header = header
	response, err := app.Test(request, -1)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reader := response.Body
	if response.Header.Get("Content-Encoding") == "gzip" {
		if reader, err = gzip.NewReader(reader); err != nil {
			t.Fatal(err)
		}
	}
	body, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, response.Header, string(body)
}

func TestWithoutBundle(t *testing.T) {
	status, _, body := get(t, fstest.MapFS{}, "/", http.Header{})
	if status == http.StatusOK || !strings.Contains(body, "make build") {
		t.Errorf("got %d %q, want an error that names the remedy", status, body)
	}
}

func TestPagesAreConfined(t *testing.T) {
	bundle := fstest.MapFS{"dist/index.html": {Data: []byte("page")}}
	for _, path := range []string{"/", "/rigs/rig-1", "/rigs/rig-1/conversation", "/settings/server/rigs"} {
		_, header, body := get(t, bundle, path, http.Header{})
		policy := header.Get("Content-Security-Policy")
		if body != "page" || !strings.Contains(policy, "script-src 'self';") || !strings.Contains(policy, "frame-ancestors 'none'") {
			t.Errorf("%s: got %q under %q", path, body, policy)
		}
	}
}

func TestFilesAreCompressedAndRevalidated(t *testing.T) {
	bundle := fstest.MapFS{"dist/rig-view.js": {Data: []byte("first")}}
	_, header, body := get(t, bundle, "/rig-view.js", http.Header{"Accept-Encoding": {"br, gzip"}})
	if body != "first" || header.Get("Content-Encoding") != "gzip" || !strings.Contains(header.Get("Content-Type"), "javascript") {
		t.Errorf("got %q with %v", body, header)
	}
	cached := http.Header{"If-None-Match": {header.Get("ETag")}}
	if status, _, _ := get(t, bundle, "/rig-view.js", cached); status != http.StatusNotModified {
		t.Errorf("the same file: got %d, want 304", status)
	}
	bundle["dist/rig-view.js"].Data = []byte("second")
	if _, _, body := get(t, bundle, "/rig-view.js", cached); body != "second" {
		t.Errorf("a new file: got %q", body)
	}
}
