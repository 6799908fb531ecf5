// Package live serves the WebSocket lanes.
package live

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/shim/rig"
)

const (
	maxInboundBytes = 256 << 10
	// closeTimeout is how long a peer gets to answer a close.
	closeTimeout   = time.Second
	maxReasonBytes = 123
)

// ErrStopping is the cause with which a stopping gateway ends contexts. It is no
// *rig.Error, since a call that it cuts short must not pass for the shim's answer.
var ErrStopping = errors.New("this gateway is stopping; try again")

// Lanes serves sockets, which the HTTP server lets go of once they are open.
type Lanes struct {
	Auth  *auth.Authenticator
	Rigs  *rigs.Service
	Fleet *fleet.Fleet

	rooms rooms
	// open is read-locked by each socket.
	open sync.RWMutex
}

// Wait returns once every socket has closed. End their context first.
func (l *Lanes) Wait() {
	l.open.Lock()
	defer l.open.Unlock()
}

// upgrade runs serve on the request's socket after its handler returns, and
// closes the socket with serve's error. The caller has checked Origin.
func (l *Lanes) upgrade(ctx context.Context, request *fasthttp.RequestCtx, serve func(context.Context, *socket) error) error {
	return l.upgradeWith(ctx, request, request.Conn(), websocket.AcceptOptions{}, serve)
}

// upgradeWith is upgrade for a socket that has options, and reads its connection through reads.
func (l *Lanes) upgradeWith(ctx context.Context, request *fasthttp.RequestCtx, reads net.Conn, options websocket.AcceptOptions,
	serve func(context.Context, *socket) error,
) error {
	// The server reuses the request's memory, so the handshake needs a copy.
	handshake, err := http.ReadRequest(bufio.NewReader(strings.NewReader(request.Request.Header.String())))
	if err != nil {
		return rig.Errorf(rig.Invalid, "the request is not a WebSocket handshake: %v", err)
	}
	// Closing the connection that Hijack passes does nothing, so use the real one.
	raw := request.Conn()
	reply := &handshakeReply{conn: raw, reads: reads, header: http.Header{}}
	options.InsecureSkipVerify = true
	conn, err := websocket.Accept(reply, handshake, &options)
	if err != nil {
		return rig.Errorf(rig.Invalid, "this route is a WebSocket: %.200s", strings.TrimSpace(reply.refusal.String()))
	}
	conn.SetReadLimit(maxInboundBytes)
	request.HijackSetNoResponse(true)
	request.Hijack(func(net.Conn) {
		l.open.RLock()
		defer l.open.RUnlock()
		s := &socket{conn: conn, raw: raw}
		s.close(serve(ctx, s))
	})
	return nil
}

// handshakeReply is the http.ResponseWriter that websocket.Accept needs.
type handshakeReply struct {
	conn    net.Conn
	reads   net.Conn
	header  http.Header
	refusal bytes.Buffer
}

func (r *handshakeReply) Header() http.Header            { return r.header }
func (r *handshakeReply) WriteHeader(int)                {}
func (r *handshakeReply) Write(data []byte) (int, error) { return r.refusal.Write(data) }

// Hijack sends the 101 that Accept has only recorded.
func (r *handshakeReply) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	reply := bufio.NewWriter(r.conn)
	fmt.Fprint(reply, "HTTP/1.1 101 Switching Protocols\r\n")
	headerErr := r.header.Write(reply)
	fmt.Fprint(reply, "\r\n")
	return r.reads, bufio.NewReadWriter(bufio.NewReader(r.reads), newFrameWriter(r.conn)), errors.Join(headerErr, reply.Flush())
}
