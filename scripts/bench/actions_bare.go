package main

import (
	"context"
	"crypto/tls"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// bareCommand is the argument that makes this program the bare handler.
const bareCommand = "bare-handler"

// bareSetup is what the bare handler is told.
type bareSetup struct {
	RedisURL, Workspace, TokenID string
	// Host is the id of the one host, and Address that of its bareHost.
	Host, Address string
	// Secret derives the authority for the hop.
	Secret []byte
}

// bareHandler makes a gateway's two Redis calls, around one HTTP/1.1 request over
// mutual TLS. It reads no token, parses no body and redacts nothing.
type bareHandler struct {
	bareSetup
	db    *store.Store
	token store.Token
	hop   *fasthttp.HostClient
}

func (s bareSetup) identity(role certs.Role) (*certs.Identity, error) {
	authority, err := certs.DeriveAuthority(s.Secret, certs.DefaultLife)
	if err != nil {
		return nil, err
	}
	return authority.Issue(role, "bare")
}

func serveBare(ctx context.Context) error {
	var h bareHandler
	if err := gob.NewDecoder(os.Stdin).Decode(&h.bareSetup); err != nil {
		return err
	}
	identity, err := h.identity(certs.Gateway)
	if err != nil {
		return err
	}
	h.hop = &fasthttp.HostClient{Addr: h.Address, IsTLS: true, TLSConfig: identity.ClientConfig(certs.Shim, "")}
	if h.db, err = store.Open(ctx, h.RedisURL); err != nil {
		return err
	}
	defer h.db.Close()
	if h.token, _, err = h.db.Token(ctx, h.Workspace, h.TokenID); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	app := fiber.New(fiber.Config{DisableStartupMessage: true})
	app.Post("/v1/rigs/:id/actions", h.act)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	fmt.Printf("http://%s\n", listener.Addr())
	return app.Listener(listener)
}

func (h *bareHandler) act(c *fiber.Ctx) error {
	ctx, ref, key := context.Background(), link.Ref{Workspace: h.Workspace, ID: c.Params("id")}, c.Get("Idempotency-Key")
	admission, err := h.db.Append(ctx, store.Entry{
		Rig: ref, Token: h.token, At: time.Now(), Actor: h.token.Actor(""), Principal: h.token.Name, Action: "exec",
		Access: rig.Mutate, Args: c.Body(), Marker: "unmarked", Retry: store.Retry{Key: key, Fingerprint: key},
	})
	if err != nil {
		return err
	}
	request := fasthttp.AcquireRequest()
	defer fasthttp.ReleaseRequest(request)
	request.SetRequestURI("https://" + h.Address + "/" + ref.ID)
	request.Header.SetMethod(fasthttp.MethodPost)
	request.Header.Set("Seq", strconv.FormatInt(admission.Seq, 10))
	request.SetBodyRaw(c.Body())
	err = h.hop.Do(request, c.Response())
	return errors.Join(err, h.db.RecordOutcomes(ctx, h.Host, link.Outcome{Ref: ref, Seq: admission.Seq, Outcome: rig.Outcome(err)}))
}

// bareHost answers the bare handler for a simulated host until ctx ends, and gives its address.
func bareHost(ctx context.Context, setup bareSetup, host *simulatedHost) (string, error) {
	identity, err := setup.identity(certs.Shim)
	if err != nil {
		return "", err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", identity.ServerConfig(certs.Gateway))
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	answer := func(c *fasthttp.RequestCtx) {
		seq, seqErr := fasthttp.ParseUint(c.Request.Header.Peek("Seq"))
		host.mu.Lock()
		defer host.mu.Unlock()
		result, err := host.performLocked(link.Ref{Workspace: setup.Workspace, ID: string(c.Path()[1:])}, int64(seq))
		c.SetBody(result)
		if err := errors.Join(seqErr, err); err != nil {
			c.Error(err.Error(), fasthttp.StatusBadRequest)
		}
	}
	go func() { _ = fasthttp.Serve(listener, answer) }() // Its callers tell of a failure.
	return listener.Addr().String(), nil
}
