package api

import (
	"bufio"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/events"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

const (
	headerLastEventID = "Last-Event-ID"
	// eventHeartbeat is also how long an idle stream outlasts its token.
	eventHeartbeat = 2 * time.Second
)

func (s *Server) streamEvents(c *fiber.Ctx, caller auth.Caller) error {
	if err := decodeQuery(c, &struct{}{}); err != nil {
		return err
	}
	var after *store.EventID
	if last := strings.TrimSpace(c.Get(headerLastEventID)); last != "" {
		place, ok := store.ParseEventID(last)
		if !ok {
			return rig.FieldError(headerLastEventID, "must be the id of an event, or 0-0 for all that are kept")
		}
		after = &place
	}
	subscription, err := s.Rigs.Events(s.work, caller, after)
	if err != nil {
		return err
	}
	conn, public := c.Context().Conn(), s.publicURL(c)
	c.Response().Header.SetContentType(schema.EventStream)
	c.Set("X-Accel-Buffering", "no")
	c.Response().SetBodyStreamWriter(func(w *bufio.Writer) {
		defer subscription.Close()
		// Whatever ends the stream, the client's part is to ask again.
		_ = s.relayEvents(caller, subscription, public, &lineWriter{w: w, conn: conn})
	})
	return nil
}

func (s *Server) relayEvents(caller auth.Caller, subscription *events.Subscription, public url.URL, out *lineWriter) error {
	// The id lets a client resume before its first event has come.
	err := out.line(fmt.Appendf(nil, ": listening\nid: %s\n", subscription.Place))
	heartbeat := time.NewTicker(eventHeartbeat)
	defer heartbeat.Stop()
	for err == nil {
		var news []store.Event
		if news, err = subscription.Next(s.sockets, heartbeat.C); err != nil {
			return err
		}
		// Checking after the read keeps every later event from a revoked token.
		if _, err = s.Auth.Refresh(s.sockets, caller); err == nil && len(news) == 0 {
			err = out.line([]byte(":\n"))
		}
		for _, event := range news {
			if err == nil && (event.Type == schema.EventsMissed || caller.Reaches(event.Space, event.ConversationID)) {
				err = out.event(event.Under(public))
			}
		}
	}
	return err
}

func (l *lineWriter) event(event schema.Event) error {
	data, err := marshal(event)
	if err != nil {
		return err
	}
	return l.line(fmt.Appendf(nil, "id: %s\nevent: %s\ndata: %s\n", event.ID, event.Type, data))
}
