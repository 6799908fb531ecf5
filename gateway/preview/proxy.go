package preview

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/tunnel"
)

// Serve answers a request that Claims gave id for. The answer lasts until ctx
// ends, at most. After an error nothing has been answered.
func (s *Server) Serve(ctx context.Context, id string, c *fasthttp.RequestCtx) error {
	head := slices.Concat(c.Method(), []byte(" "), c.Request.Header.RequestURI(), []byte(" HTTP/1.1\r\n"), c.Request.Header.RawHeaders(), []byte("\r\n"))
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(head)))
	if err != nil || request.Method == http.MethodConnect || request.URL.Opaque != "" {
		return rig.Errorf(rig.Invalid, "the request is not valid HTTP/1.1")
	}
	p, err := s.admit(ctx, id, request)
	if err != nil {
		return err
	}
	app := site{origin: s.public.Scheme + "://" + string(c.Host()), port: p.Port}
	if p.inQuery {
		c.Response.Header.Add("Set-Cookie", s.cookie(p))
		if opensPage(request) {
			c.Response.Header.Set("Cache-Control", "no-store")
			c.Response.Header.Set("Location", app.origin+request.URL.RequestURI())
			c.SetStatusCode(http.StatusTemporaryRedirect)
			return nil
		}
	}

	s.noteUse(ctx, p.Preview, c.RemoteAddr())
	v := s.begin(ctx, c, p)
	app.inbound(request)
	// The transport keeps connections apart by this name.
	request.URL.Scheme, request.URL.User, request.URL.Host = "http", nil, fmt.Sprintf("%s.%s:%d", p.Rig.ID, p.Rig.Workspace, p.Port)
	request.RequestURI, request.Body = "", v.requestBody(c, request.ContentLength)
	response, err := s.transport.RoundTrip(request.WithContext(context.WithValue(v.ctx, previewKey{}, p.Preview)))
	if err != nil {
		err = explain(v.ctx, p.Port, err)
		if v.end(); v.uploading.Load() {
			c.SetConnectionClose()
		}
		return err
	}
	app.outbound(response.Header)
	if response.StatusCode == http.StatusSwitchingProtocols {
		return v.upgrade(c, request, response)
	}
	v.answer(c, response)
	return nil
}

func explain(ctx context.Context, port uint16, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if known, ok := errors.AsType[*rig.Error](err); ok && known.Code != rig.ActionFailed {
		return known
	}
	return rig.Errorf(rig.Unavailable, "no HTTP server answered on port %d of the rig; start it, and try again", port)
}

func (v *visit) answer(c *fasthttp.RequestCtx, response *http.Response) {
	c.SetStatusCode(response.StatusCode)
	c.Response.Header.SetNoDefaultContentType(true)
	for _, name := range []string{"Content-Length", "Connection", "Upgrade"} {
		response.Header.Del(name)
	}
	for name, values := range response.Header {
		for _, value := range values {
			c.Response.Header.Add(name, value)
		}
	}
	if v.uploading.Load() {
		c.SetConnectionClose()
	}
	c.Response.ImmediateHeaderFlush = response.ContentLength < 0
	c.Response.SetBodyStream(download{v, response.Body}, int(response.ContentLength))
}

func (v *visit) upgrade(c *fasthttp.RequestCtx, request *http.Request, response *http.Response) error {
	app, ok := response.Body.(tunnel.Duplex)
	if !ok || request.Header.Get("Upgrade") == "" || request.ContentLength != 0 {
		v.end()
		_ = response.Body.Close()
		return rig.Errorf(rig.Unavailable, "the app switched to a protocol that was not asked for")
	}
	v.release()
	context.AfterFunc(v.ctx, func() { _, _ = app.Close(), v.conn.Close() })
	head := bytes.NewBufferString("HTTP/1.1 101 Switching Protocols\r\n")
	_ = response.Header.Write(head) // A Buffer takes every write.
	head.WriteString("\r\n")
	c.HijackSetNoResponse(true)
	// The server reuses the connection that it passes, while Join may still read it.
	c.Hijack(func(net.Conn) {
		defer v.end()
		if _, err := head.WriteTo(v.conn); err == nil {
			_ = tunnel.Join(v.ctx, visitor{v.conn, v.end}, app)
		}
	})
	return nil
}

// visitor is the browser's side of a WebSocket, which has no use for half a
// connection.
type visitor struct {
	net.Conn
	end func()
}

func (v visitor) CloseWrite() error {
	v.end()
	return nil
}
