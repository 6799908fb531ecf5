package egressdns

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"
)

const (
	// maxPipelined requests may await answers before the next is held back.
	maxPipelined        = 64
	maxResponseHeadSize = 64 << 10
)

// exchange is a request that awaits its response.
type exchange struct {
	method    string
	websocket bool
	answered  chan struct{}
}

// conversation inspects every request of an HTTP/1 connection. It follows the
// responses only to tell a real 101 from one quoted in a body.
type conversation struct {
	*proxy
	proxied  bool // upstream is the operator's proxy, and not a tunnel through it
	pending  chan *exchange
	unframed chan struct{} // closed once responses are no longer followed
	switched *exchange     // the request that got a 101; read after unframed
}

func (p *proxy) carryHTTP() error {
	requests := p.borrowReader(p.guest)
	defer returnReader(requests)

	_ = p.guest.SetReadDeadline(time.Now().Add(greetingTimeout))
	first, err := readRequest(requests, p.name)
	if err != nil {
		return p.explainRefusal(err)
	}
	_ = p.guest.SetReadDeadline(time.Time{})
	c := &conversation{proxy: p, pending: make(chan *exchange, maxPipelined), unframed: make(chan struct{})}
	how := p.guard.tunnel
	if c.proxied = p.guard.proxy != nil && !first.websocket; c.proxied {
		how = p.guard.dialProxy
	}
	if err := p.dial(how); errors.As(err, new(*refusal)) {
		return p.explainRefusal(err)
	} else if err != nil {
		// The error itself would show the guest the host's resolver and addresses.
		p.explain(http.StatusBadGateway, "Rigs could not reach "+p.name)
		return nil
	}
	return p.explainRefusal(p.duplex(
		func() error { return ignoreEOF(c.sendRequests(requests, first)) },
		c.receiveResponses,
	))
}

// explainRefusal turns a refusal into a 403, and passes other failures on.
func (p *proxy) explainRefusal(err error) error {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		return ignoreEOF(err)
	}
	p.record(r)
	p.explain(http.StatusForbidden, "Rigs refused this request: "+r.reason)
	return nil
}

func (p *proxy) explain(status int, message string) {
	const response = "HTTP/1.1 %d %s (from Rigs)\r\nServer: Rigs\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n"
	// This fails only if the server has already ended the connection its own way.
	_, _ = fmt.Fprintf(p.guest, response, status, http.StatusText(status), len(message)+1, message)
	_ = p.guest.CloseWrite()
	p.linger()
}

func (c *conversation) sendRequests(guest *bufio.Reader, r *request) error {
	for {
		if c.proxied {
			if err := c.guard.addressToProxy(r, c.name); err != nil {
				return err
			}
		}
		latest := &exchange{method: r.method, websocket: r.websocket, answered: make(chan struct{})}
		select {
		case c.pending <- latest:
		case <-c.unframed:
		}
		if err := r.forward(c.upstream, guest); err != nil {
			return err
		}
		if r.websocket && c.await(latest) {
			return copyRest(c.upstream, guest)
		}
		var err error
		if r, err = readRequest(guest, c.name); err != nil {
			if errors.As(err, new(*refusal)) {
				c.await(latest) // The 403 must come after the responses that are due.
			}
			return err
		}
	}
}

// await waits for e's response and reports whether it switched protocols.
func (c *conversation) await(e *exchange) bool {
	select {
	case <-e.answered:
		return false
	case <-c.unframed:
		return c.switched == e
	}
}

// receiveResponses passes the server's bytes on untouched, as they arrive.
func (c *conversation) receiveResponses() error {
	tee := &stickyReader{reader: io.TeeReader(c.upstream, c.guest)}
	limited := &io.LimitedReader{R: tee}
	responses := c.borrowReader(limited)
	defer returnReader(responses)

	for c.followResponse(responses, limited) {
	}
	close(c.unframed)
	limited.N = math.MaxInt64
	return copyRest(io.Discard, responses)
}

// followResponse reads past one response and reports whether another may follow.
func (c *conversation) followResponse(responses *bufio.Reader, limited *io.LimitedReader) bool {
	limited.N = maxResponseHeadSize
	if _, err := responses.Peek(1); err != nil || len(c.pending) == 0 {
		return false
	}
	e := <-c.pending
	for {
		response, err := http.ReadResponse(responses, &http.Request{Method: e.method})
		if err != nil {
			return false
		}
		if response.StatusCode == http.StatusSwitchingProtocols {
			c.switched = e
			return false
		}
		if response.StatusCode < http.StatusOK {
			continue
		}
		limited.N = math.MaxInt64
		_, err = io.Copy(io.Discard, response.Body)
		if errors.Join(err, response.Body.Close()) != nil {
			return false
		}
		close(e.answered)
		return true
	}
}

// stickyReader repeats its first error. A socket reports a reset only once, and
// would then look cleanly closed.
type stickyReader struct {
	reader io.Reader
	err    error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.reader.Read(p)
	}
	return n, r.err
}
