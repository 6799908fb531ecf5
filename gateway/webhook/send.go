package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

const (
	attemptTimeout = 10 * time.Second
	// maxAnswerBytes bounds an answer's headers, and what is read of its body.
	maxAnswerBytes = 64 << 10
	// maxWaiting bounds one webhook's retries.
	maxWaiting = 10_000
)

// backoff has the wait after each failed attempt but the last.
var backoff = []time.Duration{
	time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute,
	30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 8 * time.Hour, 10 * time.Hour,
}

var attempts = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "rigs_gateway_webhook_attempts_total", Help: "Attempts to deliver an event.",
}, []string{"outcome"})

// A transport with no client around it follows no redirect.
func newTransport(guard *egressdns.Guard) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := guard.DialContext(ctx, network, address)
			if err != nil {
				return nil, explainDial(err)
			}
			return conn, nil
		},
		TLSClientConfig: guard.TLSConfig(), TLSHandshakeTimeout: attemptTimeout,
		MaxResponseHeaderBytes: maxAnswerBytes, DisableCompression: true,
		MaxIdleConns: maxTurns, IdleConnTimeout: time.Minute,
	}
}

// explainDial keeps the addresses of the operator's resolver and proxy from tenants.
func explainDial(err error) error {
	switch {
	case errors.As(err, new(*net.DNSError)):
		return rig.Errorf(rig.ActionFailed, "the name does not resolve")
	case errors.As(err, new(*net.OpError)):
		return rig.Errorf(rig.ActionFailed, "the connection failed")
	}
	return rig.Errorf(rig.ActionFailed, "%.300v", err)
}

// explain never quotes what the endpoint sent.
func explain(err error) string {
	if known, ok := errors.AsType[*rig.Error](err); ok {
		return known.Detail
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "there was no answer within " + attemptTimeout.String()
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "the certificate is expired, for another name, or from an unknown authority"
	}
	return "the connection ended without a valid answer"
}

// attempt sends a message once, and says what follows from that.
func (t *turn) attempt(ctx context.Context, backlog store.Backlog, message store.Message) (progress store.Progress) {
	event := message.Event
	delivery := &schema.Delivery{
		MessageID: t.ref.ID + "_" + event.ID, Type: event.Type, RigID: event.RigID,
		Attempt: message.Attempts + 1, At: time.Now().UTC(), Outcome: schema.Abandoned,
	}
	if event.Type == schema.EventsMissed {
		delivery.MessageID += "_missed"
	}
	var err error
	if delivery.Status, err = t.post(ctx, backlog.Webhook, delivery.MessageID, event); err != nil {
		delivery.Error = explain(err)
	}
	delivery.DurationMS = time.Since(delivery.At).Milliseconds()
	switch {
	case delivery.Status/100 == 2:
		delivery.Outcome = schema.Delivered
	case message.Attempts < len(backoff) && (message.Attempts > 0 || backlog.Waiting < maxWaiting):
		delivery.Outcome, delivery.RetryAt = schema.Retrying, time.Now().UTC().Add(backoff[message.Attempts])
		progress.Again = &store.Message{Event: event, Attempts: delivery.Attempt, Due: delivery.RetryAt}
	}
	attempts.WithLabelValues(delivery.Outcome).Inc()
	progress.Delivery = delivery
	return progress
}

func (t *turn) post(ctx context.Context, webhook store.Webhook, id string, event schema.Event) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	body, err := json.Marshal(schema.WebhookMessage{Type: event.Type, Timestamp: event.At, WorkspaceID: t.ref.Workspace, Data: event.Under(t.public)})
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook.URL, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	if err := t.sign(request.Header, webhook, id, body); err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Rigs")
	response, err := t.transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	// The status is the verdict. Reading on only lets the connection be used again.
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes)
	return response.StatusCode, nil
}

func (t *turn) sign(header http.Header, webhook store.Webhook, id string, body []byte) error {
	secret, err := t.secret(t.ref.Workspace, webhook)
	if err != nil {
		return err
	}
	signer, err := standard.NewWebhookRaw(secret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	header.Set(standard.HeaderWebhookID, id)
	header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standard.HeaderWebhookSignature, signature)
	return err
}
