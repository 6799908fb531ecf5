package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rigs/rigs/egressdns/allowlist"
	"github.com/rigs/rigs/egressdns/lone"
)

const (
	maxHeadSize      = 32 << 10
	headTimeout      = time.Minute
	handshakeTimeout = 15 * time.Second
	// idleTimeout frees the connection to a server that the machine no longer asks.
	idleTimeout = 30 * time.Second
)

// The errors of net/http quote what a server sent, which may be a secret.
var silence = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)

// Tunnel is one connection from a machine to a host of its secrets. The caller
// has checked that the machine may reach Name, and asks for it by SNI.
type Tunnel struct {
	Name string
	Port uint16
	// Broker gives the secrets of the moment.
	Broker func() *Broker
	// Dial connects to Name and Port.
	Dial func() (net.Conn, error)
	// Roots verify the server. Nil means the system's.
	Roots *x509.CertPool
	// Refused hears why a request was not sent, or its answer not passed on.
	Refused func(reason string)
	// BufferSize is how much of a body is read at once.
	BufferSize int

	upstream *http.Transport
	requests sync.WaitGroup
}

// Serve answers the requests on conn until it ends, and closes it.
func (t *Tunnel) Serve(ctx context.Context, conn net.Conn) error {
	leaf, err := t.Broker().leaf(t.Name)
	if err != nil {
		return fmt.Errorf("certify %s: %w", t.Name, err)
	}
	t.upstream = &http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return t.Dial() },
		TLSClientConfig:        &tls.Config{RootCAs: t.Roots},
		TLSHandshakeTimeout:    handshakeTimeout,
		MaxConnsPerHost:        1,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeadSize,
		DisableCompression:     true,
	}
	defer t.upstream.CloseIdleConnections()
	defer t.requests.Wait()

	config := &tls.Config{Certificates: []tls.Certificate{*leaf}, NextProtos: []string{"http/1.1"}, SessionTicketsDisabled: true}
	server := &http.Server{
		Handler: http.HandlerFunc(t.answer), MaxHeaderBytes: maxHeadSize, ReadHeaderTimeout: headTimeout, ErrorLog: silence,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	_ = server.Serve(tls.NewListener(lone.Listen(conn), config)) // It fails once conn has closed.
	return nil
}

func (t *Tunnel) answer(w http.ResponseWriter, r *http.Request) {
	t.requests.Add(1)
	defer t.requests.Done()
	host, err := allowlist.CanonicalName(strings.TrimSuffix(r.Host, ":"+strconv.Itoa(int(t.Port))))
	switch {
	case err != nil || host != t.Name || r.URL.Opaque != "":
		t.refuse(w, http.StatusForbidden, "the HTTP Host differs from the name dialled, "+t.Name)
	case strings.EqualFold(r.Method, http.MethodTrace), strings.EqualFold(r.Method, http.MethodConnect):
		t.refuse(w, http.StatusForbidden, "TRACE and CONNECT are not sent to a secret's host")
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		t.relaySocket(w, r)
	default:
		t.relay(w, r)
	}
}

// authority is the Host that the server sees, whatever spelling the machine chose.
func (t *Tunnel) authority() string {
	return strings.TrimSuffix(t.Name+":"+strconv.Itoa(int(t.Port)), ":443")
}

// prepare makes a request's header fit to send, and gives the mask for its answer.
func (t *Tunnel) prepare(header http.Header) *mask {
	// Each asks for an answer in pieces or in an encoding, where no mask would match.
	for _, name := range []string{"Range", "If-Range", "Accept-Charset", "Upgrade"} {
		header.Del(name)
	}
	if strings.Contains(header.Get("Accept-Encoding"), "gzip") {
		header.Set("Accept-Encoding", "gzip")
	} else {
		header.Set("Accept-Encoding", "identity")
	}
	broker := t.Broker()
	return newMask(broker.masked, broker.inject(header, t.Name, t.Port))
}

// fail never shows err itself, which may quote the server or the host's addresses.
func (t *Tunnel) fail(w http.ResponseWriter, err error) {
	if reason, ok := errors.AsType[unmaskable](err); ok {
		t.refuse(w, http.StatusBadGateway, string(reason))
	} else if errors.As(err, new(*tls.CertificateVerificationError)) {
		t.refuse(w, http.StatusBadGateway, "the server's certificate is not trusted, so no secret was sent")
	} else {
		explain(w, http.StatusBadGateway, "Rigs could not reach "+t.Name)
	}
}

func (t *Tunnel) refuse(w http.ResponseWriter, status int, reason string) {
	t.Refused(reason)
	explain(w, status, "Rigs refused this request: "+reason)
}

func explain(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Server", "Rigs")
	w.Header().Set("Connection", "close")
	http.Error(w, message, status)
}
