package shim

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/shim/devdomain"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser"
	"github.com/rigs/rigs/shim/surface/desktop"
	"github.com/rigs/rigs/shim/tunnel"
	"github.com/rigs/rigs/shim/wire"
)

var errNoGateway = rig.Errorf(rig.Unavailable, "the browser's host cannot reach a gateway; try again shortly")

// devDomains leads this host's browsers to their terminals, through a gateway.
type devDomains struct {
	authority *certs.SiteAuthority
	// dialer is not the reporter's, so that pages cannot crowd reports out.
	dialer   *link.Dialer
	gateways []string
	// gateway indexes the one that answered last.
	gateway atomic.Int32
}

// connect comes before any rig is opened.
func (d *devDomains) connect(l Link) (disconnect func()) {
	d.dialer, d.gateways = link.NewDialer(l.Identity, certs.Gateway), l.Gateways
	return d.dialer.Close
}

// trusting has a surface trust the operator's authorities, and a browser's that of
// dev domains too. Both are in PEM.
func trusting(s surface.Surface, devRoot, operators []byte) surface.Surface {
	switch s := s.(type) {
	case browser.Surface:
		s.Roots = bytes.Join([][]byte{devRoot, operators}, []byte("\n"))
		return s
	case desktop.Surface:
		s.Roots = operators
		return s
	}
	return s
}

// join does nothing to a rig that is no browser.
func (d *devDomains) join(ref link.Ref, m *machine.Machine) {
	if visitor, ok := m.Driver.(browser.Visitor); ok {
		sites := devdomain.New(d.authority, siblingTerminal{d, ref})
		visitor.Visit(sites)
		m.Gate.SetDetour(sites)
	}
}

// askGateway tries each gateway until one answers.
func askGateway[T any](ctx context.Context, d *devDomains, ask func(*wire.Session) (T, error)) (answer T, err error) {
	first := int(d.gateway.Load())
	for i := range d.gateways {
		next := (first + i) % len(d.gateways)
		session, err := d.dialer.Session(ctx, d.gateways[next], "")
		if err == nil {
			answer, err = ask(session)
		}
		if _, refused := errors.AsType[*rig.Error](err); err == nil || refused {
			d.gateway.Store(int32(next))
			return answer, err
		}
		if ctx.Err() != nil {
			return answer, context.Cause(ctx)
		}
	}
	return answer, errNoGateway
}

// siblingTerminal implements devdomain.Terminal.
type siblingTerminal struct {
	domains *devDomains
	browser link.Ref
}

func (t siblingTerminal) Find(ctx context.Context, domain string) (uint16, error) {
	return askGateway(ctx, t.domains, func(gateway *wire.Session) (uint16, error) {
		return link.FindDomain.Call(ctx, gateway, link.FindDomainRequest{Browser: t.browser, Domain: domain})
	})
}

func (t siblingTerminal) Dial(ctx context.Context, port uint16) (devdomain.Conn, error) {
	return askGateway(ctx, t.domains, func(gateway *wire.Session) (devdomain.Conn, error) {
		return tunnel.Open(ctx, gateway, link.DialTerminal, link.DialTerminalRequest{Browser: t.browser, Port: port})
	})
}
