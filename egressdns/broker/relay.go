package broker

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
)

// unmaskable is the reason why an answer could hide a secret from its mask.
type unmaskable string

func (u unmaskable) Error() string { return string(u) }

// relay carries one request and its answer.
func (t *Tunnel) relay(w http.ResponseWriter, r *http.Request) {
	// A server may answer while the request's body is still on its way.
	_ = http.NewResponseController(w).EnableFullDuplex()
	masked := &maskedResponse{ResponseWriter: w, body: maskedWriter{to: w}}
	proxy := httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.Host = "https", t.authority(), t.authority()
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			p.Out.Header.Del("Connection")
			masked.body.mask = t.prepare(p.Out.Header)
		},
		Transport:      t.upstream,
		ModifyResponse: uncover,
		FlushInterval:  -1,
		BufferPool:     bufferSize(t.BufferSize),
		ErrorHandler:   func(_ http.ResponseWriter, _ *http.Request, err error) { t.fail(w, err) },
		ErrorLog:       silence,
	}
	// It panics to abort an answer that was cut short, whose end then stays held back.
	proxy.ServeHTTP(masked, r)
	if masked.body.mask != nil {
		_ = masked.body.finish()            // The server notes a failed write.
		masked.body.mask.header(w.Header()) // for trailers
	}
}

// uncover leaves a response in plain bytes, whole, or refuses it.
func uncover(response *http.Response) error {
	response.Header.Del("Accept-Ranges")
	encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ","))
	switch {
	case response.StatusCode == http.StatusPartialContent, response.StatusCode == http.StatusSwitchingProtocols:
		return unmaskable("a secret's host answered in part, or in another protocol")
	case encoding == "" || encoding == "identity":
		return nil
	case encoding != "gzip":
		return unmaskable("a secret's host answered in an encoding other than gzip")
	}
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	if response.Body != http.NoBody {
		response.Body, response.ContentLength = &gunzipped{ReadCloser: response.Body}, -1
	}
	return nil
}

// gunzipped starts at its first read, so that the head need not wait for the body.
type gunzipped struct {
	io.ReadCloser
	plain *gzip.Reader
}

func (g *gunzipped) Read(p []byte) (n int, err error) {
	if g.plain == nil {
		if g.plain, err = gzip.NewReader(g.ReadCloser); err != nil {
			return 0, err
		}
	}
	return g.plain.Read(p)
}

// maskedResponse masks every head, interim ones included, and the body.
type maskedResponse struct {
	http.ResponseWriter
	body maskedWriter
}

func (r *maskedResponse) WriteHeader(status int) {
	r.body.mask.header(r.Header())
	if r.Header()["Content-Type"] == nil {
		r.Header()["Content-Type"] = nil // keeps net/http from guessing one
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *maskedResponse) Write(p []byte) (int, error) { return r.body.Write(p) }

func (r *maskedResponse) FlushError() error {
	return http.NewResponseController(r.ResponseWriter).Flush()
}

// bufferSize is an httputil.BufferPool that keeps nothing.
type bufferSize int

func (s bufferSize) Get() []byte { return make([]byte, s) }
func (bufferSize) Put([]byte)    {}
