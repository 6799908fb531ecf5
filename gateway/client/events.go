package client

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// AllEvents makes Events start with the oldest that is kept.
const AllEvents = "0-0"

// Events follows the events that come after the one with that ID, or with ""
// after the loop begins. It resumes a broken stream where it left off, however
// long the gateway is away, and ends only with an error, such as that of ctx.
func (c *Client) Events(ctx context.Context, after string) iter.Seq2[schema.Event, error] {
	return func(yield func(schema.Event, error) bool) {
		place := after
		for begun := false; ; begun = true {
			stream, err := retry(ctx, func() (io.ReadCloser, error) { return c.openEvents(ctx, place) })
			if err != nil && begun && ctx.Err() == nil && transient(err) {
				continue
			} else if err != nil {
				yield(schema.Event{}, err)
				return
			}
			if !readEvents(stream, &place, yield) {
				return
			}
			select {
			case <-time.After(firstRetry):
			case <-ctx.Done():
			}
		}
	}
}

func (c *Client) openEvents(ctx context.Context, place string) (io.ReadCloser, error) {
	response, err := c.send(ctx, http.MethodGet, "/v1/events", http.Header{"Last-Event-Id": {place}}, nil)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), schema.EventStream) {
		_ = response.Body.Close()
		return nil, rig.Errorf(rig.Invalid, "%s answered with no stream of events", c.base)
	}
	return response.Body, nil
}

// readEvents reports whether to go on. Only a whole message moves place.
func readEvents(stream io.ReadCloser, place *string, yield func(schema.Event, error) bool) bool {
	defer stream.Close()
	id, data := *place, ""
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		switch name, value, _ := strings.Cut(lines.Text(), ": "); {
		case name == "id":
			id = value
		case name == "data":
			data = value
		case lines.Text() == "":
			if *place = id; data == "" {
				continue
			}
			var event schema.Event
			if err := json.Unmarshal([]byte(data), &event); err != nil {
				yield(event, fmt.Errorf("read event %s: %w", id, err))
				return false
			}
			if data = ""; !yield(event, nil) {
				return false
			}
		}
	}
	return true
}
