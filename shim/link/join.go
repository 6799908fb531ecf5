package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/fxamacker/cbor/v2"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/shim/rig"
)

// A host with no certificate offers joinProtocol on a gateway's link address.
// It sends one JoinRequest and reads one joinReply, both CBOR. A caller who has
// proved nothing gets no session, and little time and memory.
const (
	joinProtocol = "rigs-join/1"
	joinTimeout  = 10 * time.Second
	maxJoinBytes = 4 << 10
	maxJoinPause = 5 * time.Second
	tokenVersion = "rigjoin1"
)

var tokenPattern = regexp.MustCompile(`^` + tokenVersion + `\.([0-9a-f]{64})\.([\w-]+)\.([0-9a-f]{64})$`)

// JoinToken lets a host join, and tells it whom to trust.
type JoinToken struct {
	// Authority is the fingerprint of the fleet's authority.
	Authority  string
	ID, Secret string
}

// Encode gives the token as the operator hands it over.
func (t JoinToken) Encode() string {
	return strings.Join([]string{tokenVersion, t.Authority, t.ID, t.Secret}, ".")
}

// ParseJoinToken reads what Encode made.
func ParseJoinToken(text string) (JoinToken, error) {
	parts := tokenPattern.FindStringSubmatch(strings.Trim(text, "\ufeff \t\r\n"))
	if parts == nil {
		return JoinToken{}, errors.New("the join token is not whole, or is another kind of token; `rig hosts token create` prints one")
	}
	return JoinToken{Authority: parts[1], ID: parts[2], Secret: parts[3]}, nil
}

// JoinRequest asks for a host's first certificate.
type JoinRequest struct {
	Token JoinToken
	// Request is a certs.Applicant's.
	Request []byte
}

type joinReply struct {
	Certificate []byte
	Refusal     *rig.Error
}

// Enrol answers a JoinRequest with a certificate. A host tries again only after
// rig.Unavailable.
type Enrol func(context.Context, JoinRequest) ([]byte, error)

func answerJoin(ctx context.Context, conn *tls.Conn, enrol Enrol) {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	var request JoinRequest
	var reply joinReply
	err := readJoin(conn, &request)
	if err == nil {
		reply.Certificate, err = enrol(ctx, request)
	}
	if err != nil {
		slog.Warn("refused a join", "from", conn.RemoteAddr(), "error", err)
		reply.Refusal = rig.AsError(err, rig.Invalid)
	}
	_ = cbor.NewEncoder(conn).Encode(reply) // A host that misses it asks again.
}

func readJoin(conn net.Conn, message any) error {
	return cbor.NewDecoder(io.LimitReader(conn, maxJoinBytes)).Decode(message)
}

// Join makes a key and has one of the gateways certify it, waiting for as long
// as none answers. The identity is kept at path.
func Join(ctx context.Context, gateways []string, token JoinToken, name, path string) (*certs.Identity, error) {
	applicant, err := certs.NewApplicant(name, token.Authority)
	if err != nil {
		return nil, err
	}
	pace := backoff.NewExponentialBackOff()
	pace.MaxInterval = maxJoinPause
	for try := 0; ; try++ {
		address := gateways[try%len(gateways)]
		certificate, from, err := askToJoin(ctx, address, applicant.ClientConfig(), JoinRequest{Token: token, Request: applicant.Request})
		if err == nil {
			return applicant.Accept(certificate, from, path)
		}
		if errors.Is(err, certs.ErrOtherFleet) || rig.AsError(err, rig.Unavailable).Code != rig.Unavailable {
			return nil, fmt.Errorf("join at %s: %w", address, err)
		}
		slog.Warn("could not join yet", "gateway", address, "error", err)
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pace.NextBackOff()):
		}
	}
}

func askToJoin(ctx context.Context, address string, config *tls.Config, request JoinRequest) (certificate []byte, from tls.ConnectionState, err error) {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	config.NextProtos = []string{joinProtocol}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, from, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	var reply joinReply
	if err = cbor.NewEncoder(conn).Encode(request); err == nil {
		err = readJoin(conn, &reply)
	}
	if err == nil && reply.Refusal != nil {
		err = reply.Refusal
	}
	return reply.Certificate, conn.(*tls.Conn).ConnectionState(), err
}
