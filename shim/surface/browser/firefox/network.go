package firefox

import (
	"cmp"
	"context"
	"time"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// maxRequests bounds the requests that are followed. Others are still logged.
const maxRequests = 4096

// exchange is what BiDi's network events share.
type exchange struct {
	Context   string `json:"context"`
	Redirects int    `json:"redirectCount"`
	Request   struct {
		ID          string `json:"request"`
		Method      string `json:"method"`
		URL         string `json:"url"`
		Destination string `json:"destination"`
		Initiator   string `json:"initiatorType"`
	} `json:"request"`
	Response struct {
		Status int `json:"status"`
	} `json:"response"`
	Failure string `json:"errorText"`
}

// hop names one leg of a request.
type hop struct {
	id        string
	redirects int
}

func (e exchange) hop() hop { return hop{e.Request.ID, e.Redirects} }

type request struct {
	context  string
	began    time.Time
	fetch    bool
	answered bool
	done     chan struct{}
}

func (b *browser) requestBegan(e exchange) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.requests) < maxRequests && len(e.Request.ID) <= maxIDBytes && b.tabOf[e.Context] != "" && b.requests[e.hop()] == nil {
		fetch := e.Request.Initiator == "fetch" || e.Request.Initiator == "xmlhttprequest"
		b.requests[e.hop()] = &request{context: e.Context, began: time.Now(), fetch: fetch, done: make(chan struct{})}
	}
}

func (b *browser) requestAnswered(e exchange) {
	b.mu.Lock()
	if r := b.requests[e.hop()]; r != nil {
		r.answered = true
	}
	b.mu.Unlock()
	b.logRequest(e)
}

func (b *browser) requestEnded(e exchange) {
	b.mu.Lock()
	r := b.requests[e.hop()]
	logged := r != nil && r.answered
	delete(b.requests, e.hop())
	b.mu.Unlock()
	if e.Failure != "" && !logged {
		b.logRequest(e)
	}
	if r != nil {
		close(r.done)
	}
}

func (b *browser) dropRequestsLocked(context string) {
	for key, r := range b.requests {
		if r.context == context {
			delete(b.requests, key)
			close(r.done)
		}
	}
}

func (b *browser) logRequest(e exchange) {
	b.inTab(e.Context, func(tab string) {
		b.events.Requested(tab, engine.Request{
			Method: e.Request.Method, URL: e.Request.URL, Kind: cmp.Or(e.Request.Destination, e.Request.Initiator),
			Status: e.Response.Status, Failure: e.Failure,
		})
	})
}

var _ engine.Fetcher = (*tab)(nil)

// AwaitFetches implements engine.Fetcher.
func (t *tab) AwaitFetches(ctx context.Context, since time.Time) (bool, error) {
	b := t.browser
	var pending []*request
	b.mu.Lock()
	for _, r := range b.requests {
		if r.fetch && r.began.After(since) && b.tabOf[r.context] == t.id {
			pending = append(pending, r)
		}
	}
	b.mu.Unlock()
	for _, r := range pending {
		select {
		case <-r.done:
		case <-b.Done():
			return true, engine.ErrDisconnected
		case <-ctx.Done():
			return true, context.Cause(ctx)
		}
	}
	return len(pending) > 0, nil
}
