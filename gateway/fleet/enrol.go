package fleet

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// CreateJoinToken makes a token with which a new host gets its certificate.
func (f *Fleet) CreateJoinToken(ctx context.Context, keys *auth.Keys, request schema.JoinTokenRequest, attempt auth.Attempt) (schema.NewJoinToken, error) {
	ticket, err := f.store.Ticket(ctx, "", attempt.Step(0))
	if err != nil {
		return schema.NewJoinToken{}, err
	}
	token := schema.JoinToken{
		ID: ticket.ID("join"), Reusable: request.Reusable,
		CreatedAt: ticket.At, ExpiresAt: ticket.At.Add(time.Duration(request.TTLS) * time.Second),
	}
	stored, secret := keys.MintJoin(token, attempt)
	whole := link.JoinToken{Authority: f.authority.Fingerprint(), ID: token.ID, Secret: secret}
	return schema.NewJoinToken{JoinToken: token, Secret: whole.Encode()}, f.store.CreateJoinToken(ctx, stored)
}

// RevokeJoinToken lets no more hosts join with a token. Those that did, stay.
func (f *Fleet) RevokeJoinToken(ctx context.Context, id string) error {
	err := f.store.RevokeJoinToken(ctx, id)
	if errors.Is(err, store.ErrJoinToken) {
		return rig.Errorf(rig.NotFound, "there is no such join token")
	}
	return err
}

// nameHold outlasts a silent host's certificate and its rigs.
func (f *Fleet) nameHold() time.Duration { return f.authority.Life() + link.Lease }

func (f *Fleet) enrol(ctx context.Context, request link.JoinRequest) ([]byte, error) {
	token, err := f.store.JoinToken(ctx, request.Token.ID)
	if err != nil {
		return nil, err
	}
	if !auth.IsJoinSecret(token, request.Token.Secret) {
		return nil, store.ErrJoinToken
	}
	host, err := certs.ReadRequest(request.Request)
	if err != nil {
		return nil, err
	}
	if err := f.store.Enrol(ctx, token, host, f.nameHold()); err != nil {
		return nil, err
	}
	slog.Info("a host joined", "host", host.Name, "token", token.ID)
	return f.authority.CertifyHost(host)
}

// serveHosts answers joins, and the calls in mux from any host not removed.
func (f *Fleet) serveHosts(ctx context.Context, listener net.Listener, mux wire.Mux) error {
	for method, handle := range mux {
		mux[method] = func(ctx context.Context, request []byte, stream *wire.Stream) (any, error) {
			if err := f.store.HoldHostName(ctx, link.Caller(ctx), f.nameHold()); err != nil {
				return nil, err
			}
			return handle(ctx, request, stream)
		}
	}
	return link.ServeHosts(ctx, listener, f.identity, mux, f.enrol)
}

// hear takes a report, and adds to the answer what concerns the host itself.
func (f *Fleet) hear(ctx context.Context, report link.HostReport, _ *wire.Stream) (link.ReportAck, error) {
	host := link.Caller(ctx)
	ack, err := f.report(ctx, host.Name, report)
	if err == nil && report.Roll {
		ack.DrainBy, err = f.store.DrainDeadline(ctx, host.Name, report.Host.Boot)
	}
	if err == nil && report.Renew {
		ack.Certificate, err = f.authority.CertifyHost(host)
	}
	return ack, err
}

// refuseRemoved keeps a removed host from answering for a new one of its name.
func (f *Fleet) refuseRemoved(ctx context.Context, host certs.Peer) error {
	removed, err := f.store.RemovedHosts(ctx, host)
	if len(removed) > 0 {
		return store.ErrHostRemoved
	}
	return err
}

// hangUpRemoved ends this gateway's open calls to hosts that were removed.
func (f *Fleet) hangUpRemoved(ctx context.Context) error {
	removed, err := f.store.RemovedHosts(ctx, f.dialer.Peers()...)
	for _, host := range removed {
		f.dialer.HangUp(host)
	}
	return err
}
