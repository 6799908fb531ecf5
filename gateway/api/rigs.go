package api

import (
	"net/url"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

type openQuery struct {
	Wait float64 `json:"wait" min:"0" max:"3600"`
}

func (s *Server) openRig(c *fiber.Ctx, caller auth.Caller) error {
	var asked openQuery
	if err := decodeQuery(c, &asked); err != nil {
		return err
	}
	var request schema.OpenRequest
	attempt, err := s.decodeAttempt(c, caller.ID, &request)
	if err != nil {
		return err
	}
	row, created, err := s.Rigs.Open(s.work, caller, request, time.Duration(asked.Wait*float64(time.Second)), attempt)
	if err != nil {
		return err
	}
	if created {
		c.Status(fiber.StatusCreated)
	}
	return c.JSON(row.Rig)
}

type listQuery struct {
	pageQuery
	Phase          []rig.Phase `json:"phase" enum:"provisioning ready parked closing closed failed"`
	ConversationID string      `json:"conversation_id" trim:"true" min:"1" max:"256"`
	Conversation   string      `json:"conversation" trim:"true" min:"1" max:"256" doc:"Short for conversation_id."`
	Label          []string    `json:"label" max:"64"`
}

func (s *Server) listRigs(c *fiber.Ctx, caller auth.Caller) error {
	var asked listQuery
	if err := decodeQuery(c, &asked, "phase", "label"); err != nil {
		return err
	}
	if asked.Conversation != "" && asked.ConversationID != "" {
		return rig.FieldError("conversation", "is short for conversation_id; give one of them")
	}
	selected := rigs.Query{Phases: asked.Phase, Conversation: asked.ConversationID + asked.Conversation, Labels: map[string]string{}}
	for _, label := range asked.Label {
		name, value, ok := strings.Cut(label, "=")
		if _, repeated := selected.Labels[name]; !ok || repeated {
			return rig.FieldError("label", "must read NAME=VALUE, with each name once")
		}
		selected.Labels[name] = value
	}
	rows, next, err := s.Rigs.List(s.work, caller, selected, asked.page())
	if err != nil {
		return err
	}
	return c.JSON(rigList(rows, next))
}

func rigList(rows []store.Rig, next int64) schema.RigList {
	list := schema.RigList{Rigs: make([]rig.Rig, len(rows)), Next: cursor(next)}
	for i, row := range rows {
		list.Rigs[i] = row.Rig
	}
	return list
}

func (s *Server) getRig(c *fiber.Ctx, caller auth.Caller) error {
	row, err := s.Rigs.Get(s.work, caller, c.Params("id"))
	if err != nil {
		return err
	}
	return c.JSON(row.Rig)
}

func (s *Server) closeRig(c *fiber.Ctx, caller auth.Caller) error {
	row, err := s.Rigs.Close(s.work, caller, c.Params("id"))
	if err != nil {
		return err
	}
	return c.JSON(row.Rig)
}

func (s *Server) endConversation(c *fiber.Ctx, caller auth.Caller) error {
	id, err := url.PathUnescape(c.Params("id"))
	if err != nil {
		return rig.FieldError("id", "must be percent-encoded")
	}
	rows, err := s.Rigs.EndConversation(s.work, caller, strings.TrimSpace(id))
	if err != nil {
		return err
	}
	return c.JSON(rigList(rows, 0))
}

func (s *Server) getLog(c *fiber.Ctx, caller auth.Caller) error {
	var asked pageQuery
	if err := decodeQuery(c, &asked); err != nil {
		return err
	}
	entries, next, err := s.Rigs.Log(s.work, caller, c.Params("id"), asked.page())
	if err != nil {
		return err
	}
	return c.JSON(schema.Log{Entries: entries, Next: cursor(next)})
}

func (s *Server) getEgress(c *fiber.Ctx, caller auth.Caller) error {
	state, err := s.Rigs.Egress(s.work, caller, c.Params("id"))
	if err != nil {
		return err
	}
	return c.JSON(state)
}

func (s *Server) putEgress(c *fiber.Ctx, caller auth.Caller) error {
	var asked schema.Egress
	if err := decodeBody(c, &asked); err != nil {
		return err
	}
	state, err := s.Rigs.ReplaceEgress(s.work, caller, c.Params("id"), asked)
	if err != nil {
		return err
	}
	return c.JSON(state)
}
