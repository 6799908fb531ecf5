package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	hookHost                  = "hook.test"
	eventRounds, burstRounds  = 101, 3
	usualBurst, eventPatience = 50, time.Minute
)

// smallRead is an action that costs next to nothing.
var smallRead = client.Action{Verb: "read_file", Args: rig.ReadFileArgs{Path: "/etc/hostname"}}

// eventQueue hears that a rig's actions have finished.
type eventQueue struct {
	api      *client.Client
	id       string
	finished chan schema.Event
}

// benchEvents times actions from being sent with respond-async until their events
// arrive, first on the stream of events and then at a webhook.
func benchEvents(ctx context.Context, b *bench) error {
	return b.withNames(ctx, []string{hookHost}, nil, func(up *stack.Up) error {
		opened, err := up.Admin.Open(ctx, schema.OpenRequest{Surface: "terminal", Backend: "runc"}, openWaitS)
		if err != nil {
			return err
		}
		stream := eventQueue{up.Admin, opened.ID, make(chan schema.Event, 10*usualBurst)}
		following, stop := context.WithCancel(ctx)
		go stream.follow(following)
		err = b.timeEvents(ctx, "on the stream", stream)
		if stop(); err != nil {
			return err
		}
		hook := eventQueue{up.Admin, opened.ID, make(chan schema.Event, 10*usualBurst)}
		endpoint := httptest.NewServer(hook)
		defer endpoint.Close()
		address := strings.Replace(endpoint.URL, loopback.String(), hookHost, 1)
		if _, err := up.Admin.CreateWebhook(ctx, schema.WebhookRequest{URL: address, Events: []string{string(schema.RigActionFinished)}}); err != nil {
			return err
		}
		return b.timeEvents(ctx, "at a webhook", hook)
	})
}

func (b *bench) timeEvents(ctx context.Context, where string, l eventQueue) error {
	one, err := medians(eventRounds, l.trial(ctx, 1), timed(func(int) error {
		_, err := l.api.Act(ctx, l.id, smallRead, nil)
		return err
	}))
	if err != nil {
		return err
	}
	b.within("An action, and its event "+where, one[0], "the action, awaited", one[1], target{})
	bursts, err := medians(burstRounds, l.trial(ctx, usualBurst), l.trial(ctx, 10*usualBurst))
	if err == nil {
		b.tenfold("%d actions, and their events "+where, usualBurst, bursts[0], bursts[1])
	}
	return err
}

func (l eventQueue) follow(ctx context.Context) {
	for event, err := range l.api.Events(ctx, client.AllEvents) {
		if err == nil && event.Type == schema.RigActionFinished {
			l.finished <- event
		}
	}
}

func (l eventQueue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message schema.WebhookMessage
	if err := json.UnmarshalRead(r.Body, &message); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	l.finished <- message.Data
}

func (l eventQueue) trial(ctx context.Context, actions int) trial {
	return timed(func(int) error {
		awaited := map[int64]bool{}
		for range actions {
			result, pending, err := l.api.Start(ctx, l.id, smallRead, nil)
			if err != nil || !pending {
				return errors.Join(errors.New("start an action"), err)
			}
			awaited[result.Seq] = true
		}
		for late := time.After(eventPatience); len(awaited) > 0; {
			select {
			case event := <-l.finished:
				if err := expect(event.Outcome, rig.OutcomeOK, nil); err != nil {
					return err
				}
				delete(awaited, event.Seq)
			case <-late:
				return fmt.Errorf("%d events never came", len(awaited))
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		return nil
	})
}
