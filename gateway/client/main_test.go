package client_test

import (
	"bytes"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"testing"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/openapi/openapitest"
)

// served is a real `rig up`, behind a proxy that holds every answer to the OpenAPI document.
var served client.Credentials

func TestMain(m *testing.M) {
	var breaches breaches
	err := stacktest.Main(stacktest.ContainerHost(), func(_ stack.Binaries, up *stack.Up) int {
		target, _ := url.Parse(up.Credentials.URL) // Up has called it.
		forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ModifyResponse: breaches.watch}
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// Otherwise a stream's early headers close the body that is still being forwarded.
			_ = http.NewResponseController(w).EnableFullDuplex() // Every HTTP/1 server can.
			forward.ServeHTTP(w, r)
		}))
		defer proxy.Close()
		served = up.Credentials
		served.URL = proxy.URL
		if err := errors.Join(os.Setenv("RIG_URL", served.URL), os.Setenv("RIG_TOKEN", served.AgentToken)); err != nil {
			log.Print(err)
			return 1
		}
		return m.Run()
	})
	if err = errors.Join(append(breaches.found, err)...); err != nil {
		log.Fatal(err)
	}
}

type breaches struct {
	mu    sync.Mutex
	found []error
}

func (b *breaches) watch(response *http.Response) error {
	var body bytes.Buffer
	source := response.Body
	response.Body = tapped{io.TeeReader(source, &body), func() error {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.found = append(b.found, openapitest.Check(response, body.Bytes()))
		return source.Close()
	}}
	return nil
}

type tapped struct {
	io.Reader
	close func() error
}

func (t tapped) Close() error { return t.close() }
