package egressdns

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	httpPort  = 80
	httpsPort = 443
	// greetingTimeout is how long a guest has to say which host it wants.
	greetingTimeout = time.Minute
	lingerTimeout   = 2 * time.Second
)

// guestStream is a connection from the guest. It is reset when its session ends.
type guestStream interface {
	net.Conn
	CloseWrite() error
	// Flush waits until the guest has received what was written.
	Flush()
}

type acceptFunc func(*session) (guestStream, error)

// proxy carries one admitted connection to the name that the guest dialled.
type proxy struct {
	*session
	policy *policy
	guard  *Guard

	guest    guestStream
	upstream net.Conn
	detach   func() bool // parts upstream from the session
}

// serve returns when the connection is over. If it never calls accept, the
// guest sees the connection refused.
func (p *proxy) serve(accept acceptFunc) {
	if err := p.carry(accept); err != nil {
		p.record(err)
		p.cancel()
	}
	if p.upstream != nil && p.detach() {
		_ = p.upstream.Close()
	}
	if p.guest != nil {
		_ = p.guest.Close()
	}
}

func (p *proxy) carry(accept acceptFunc) (err error) {
	// On the web's ports nothing is dialled until the guest has named its host.
	// Elsewhere the server may be the first to speak.
	secure := p.port == httpsPort || len(p.placeholders) > 0
	if p.name != "" && p.port != httpPort && !secure {
		if err := p.dial(p.guard.tunnel); err != nil {
			return err
		}
	}
	if p.guest, err = accept(p.session); err != nil {
		return err
	}
	switch {
	case p.name == "":
		p.policy.answerStream(p.guest)
		return nil
	case p.port == httpPort:
		return p.carryHTTP()
	case secure:
		return p.carryTLS()
	default:
		return p.carryBytes()
	}
}

func (p *proxy) dial(how dialFunc) (err error) {
	p.upstream, p.detach, err = p.connect(how)
	return err
}

// connect gives a connection that is reset when the session ends, unless detached.
func (p *proxy) connect(how dialFunc) (upstream net.Conn, detach func() bool, err error) {
	// Asking for none waits only while earlier hang-ups are owed.
	if err := p.policy.hangUps.WaitN(p.ctx, 0); err != nil {
		return nil, nil, err
	}
	if upstream, err = how(p.ctx, p.policy.lookups.resolve, p.name, p.port); err != nil {
		return nil, nil, err
	}
	return upstream, context.AfterFunc(p.ctx, func() { reset(upstream) }), nil
}

// record logs err if it is a refusal.
func (p *proxy) record(err error) {
	if r, ok := errors.AsType[*refusal](err); ok {
		p.policy.denials.record(cmp.Or(r.name, p.name), p.port, r.reason)
	}
}

func (p *proxy) carryBytes() error {
	return p.duplex(
		func() error { return p.copyAll(p.upstream, p.guest) },
		func() error { return p.copyAll(p.guest, p.upstream) },
	)
}

// duplex runs both directions to their ends, passing each half-close on. If
// send refuses something, the guest's side is left open for the explanation.
func (p *proxy) duplex(send, receive func() error) error {
	var receiving sync.WaitGroup
	var receiveErr error
	var serverClosed atomic.Bool
	receiving.Go(func() {
		growStack()
		if receiveErr = receive(); receiveErr == nil {
			serverClosed.Store(true)
			_ = p.guest.CloseWrite()
		} else if !errors.Is(receiveErr, net.ErrClosed) {
			p.guest.Flush() // What a server sent before its reset often says why.
			p.cancel()
		}
	})

	err := send()
	if errors.As(err, new(*refusal)) {
		reset(p.upstream)
		receiving.Wait()
		return err
	}
	if half, ok := p.upstream.(interface{ CloseWrite() error }); ok && err == nil && p.ctx.Err() == nil {
		if !serverClosed.Load() {
			p.policy.hangUps.Reserve()
		}
		_ = half.CloseWrite()
	}
	receiving.Wait()
	if err != nil {
		p.linger()
	}
	return cmp.Or(err, receiveErr)
}

// linger lets a guest that is still sending read the last words meant for it,
// which the reset caused by closing on unread bytes would destroy.
func (p *proxy) linger() {
	_ = p.guest.SetReadDeadline(time.Now().Add(lingerTimeout))
	_ = p.copyAll(io.Discard, p.guest)
}

// reset closes conn so that its peer cannot take a cut stream for a whole one.
func reset(conn net.Conn) {
	if socket, ok := conn.(*net.TCPConn); ok {
		_ = socket.SetLinger(0)
	}
	_ = conn.Close()
}
