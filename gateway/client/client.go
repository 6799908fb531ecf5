// Package client calls a gateway's public API.
//
// A refusal comes back as a *rig.Error. Calls that are safe to repeat, which
// includes every POST that carries an Idempotency-Key, are tried again for a
// few seconds when the connection fails or the gateway is unavailable, and after
// a rate limit that lifts within 5 seconds. Streams of output and uploads are
// never repeated. Only a call's context bounds how long it waits for an answer.
package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	maxIdleConns    = 64
	maxProblemBytes = 1 << 20
)

// Client acts with one token. It is safe for concurrent use.
type Client struct {
	base  string
	token string
	http  *http.Client
}

// New makes a client for the gateway at baseURL. A nil tlsConfig trusts the
// system's authorities.
func New(baseURL, token string, tlsConfig *tls.Config) (*Client, error) {
	base, err := ParseURL(baseURL)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = tlsConfig
	transport.MaxIdleConnsPerHost = maxIdleConns
	return &Client{
		base:  base.String(),
		token: strings.TrimSpace(token),
		http: &http.Client{
			Transport: transport,
			// A redirect would turn an action into a GET.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// ParseURL reads a gateway's address, which may end in a path prefix.
func ParseURL(text string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || base.Host == "" || base.RawQuery != "" || base.Fragment != "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("gateway URL %q must look like https://rigs.example or http://127.0.0.1:7900", text)
	}
	return base, nil
}

// WithToken gives a client for another token that shares c's connections.
func (c *Client) WithToken(token string) *Client {
	return &Client{base: c.base, token: strings.TrimSpace(token), http: c.http}
}

// CloseIdleConnections drops the connections kept for later calls.
func (c *Client) CloseIdleConnections() { c.http.CloseIdleConnections() }

type idempotencyKey struct{}

// WithIdempotencyKey names the POSTs made under ctx, so that a later process
// can repeat one safely. Without it each call gets a random key.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, key)
}

// call makes a request that is safe to repeat, and decodes its answer.
func call[Answer any](ctx context.Context, c *Client, method, path string, body any) (Answer, error) {
	var answer Answer
	err := c.do(ctx, method, path, body, &answer)
	return answer, err
}

// do is call for an answer that is decoded in place, or ignored if nil.
func (c *Client) do(ctx context.Context, method, path string, body, answer any) error {
	return c.doWith(ctx, method, path, http.Header{}, body, answer)
}

func (c *Client) doWith(ctx context.Context, method, path string, header http.Header, body, answer any) error {
	payload, err := encode(body)
	if err != nil {
		return err
	}
	if method == http.MethodPost {
		key, _ := ctx.Value(idempotencyKey{}).(string)
		if key == "" {
			key = rand.Text()
		}
		header.Set("Idempotency-Key", key)
	}
	data, err := retry(ctx, func() ([]byte, error) { return c.fetch(ctx, method, path, header, payload) })
	if err != nil || answer == nil {
		return err
	}
	if err := json.Unmarshal(data, answer); err != nil {
		return fmt.Errorf("read answer from %s: %w", c.base, err)
	}
	return nil
}

func encode(body any) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	// With these semantics omitempty drops a zero number and keeps a pointer to "".
	payload, err := json.Marshal(body, jsonv1.OmitEmptyWithLegacySemantics(true), json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("encode request: %w", err)
	}
	return payload, nil
}

func (c *Client) fetch(ctx context.Context, method, path string, header http.Header, payload []byte) ([]byte, error) {
	response, err := c.send(ctx, method, path, header, payload)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), rig.MaxFileBytes)+bytes.MinRead))
	if _, err := data.ReadFrom(response.Body); err != nil {
		return nil, fmt.Errorf("read answer from %s: %w", c.base, err)
	}
	return data.Bytes(), nil
}

// send makes one request. Any status but 2xx is an error.
func (c *Client) send(ctx context.Context, method, path string, header http.Header, payload []byte) (*http.Response, error) {
	if payload != nil {
		header = header.Clone()
		header.Set("Content-Type", "application/json")
	}
	return c.sendStream(ctx, method, path, header, bytes.NewReader(payload))
}

func (c *Client) sendStream(ctx context.Context, method, path string, header http.Header, body io.Reader) (*http.Response, error) {
	response, err := c.exchange(ctx, method, path, header, body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.problem(response)
	}
	return response, nil
}

// exchange makes one request, and gives whatever status comes.
func (c *Client) exchange(ctx context.Context, method, path string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = header.Clone()
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reach the gateway at %s: %w", c.base, errors.Unwrap(err))
	}
	return response, nil
}

func (c *Client) problem(response *http.Response) error {
	var problem schema.Problem
	if json.UnmarshalRead(io.LimitReader(response.Body, maxProblemBytes), &problem) == nil && problem.Code != "" {
		return &rig.Error{Code: problem.Code, Detail: problem.Detail, Field: problem.Field, CloseReason: problem.CloseReason, RetryAfterS: problem.RetryAfterS, ApprovalID: problem.ApprovalID}
	}
	// Something else answered, most likely a proxy.
	refusal := rig.Errorf(rig.Invalid, "%s answered %s, and not as a Rigs gateway does", c.base, response.Status)
	if response.StatusCode >= http.StatusInternalServerError {
		refusal.Code = rig.Unavailable
	} else if response.StatusCode == http.StatusTooManyRequests {
		refusal.Code = rig.RateLimited
	}
	refusal.RetryAfterS, _ = strconv.Atoi(response.Header.Get("Retry-After")) // 0 stands for unknown.
	return refusal
}
