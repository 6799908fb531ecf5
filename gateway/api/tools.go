package api

import (
	"strings"
	"unicode/utf8"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/tools"
	"github.com/rigs/rigs/shim/rig"
)

func (s *Server) routeTools(app *fiber.App) {
	app.Get("/v1/tools", s.member(listTools))
	app.Post("/v1/tools/:name", s.callTool)
	app.Post("/mcp", s.postMCP)
	app.Delete("/mcp", s.member(s.endMCPSession))
}

func listTools(c *fiber.Ctx, _ auth.Caller) error {
	return c.JSON(schema.ToolList{Tools: tools.List()})
}

func (s *Server) callTool(c *fiber.Ctx) error {
	caller, err := s.actor(c)
	if err != nil {
		return err
	}
	request := tools.Request{Caller: caller, Tool: c.Params("name")}
	if request.Conversation, err = namedConversation(c); err != nil {
		return err
	}
	if request.Arguments, request.Attempt, err = s.readAttempt(c, caller.ID, maxActionBytes); err != nil {
		return err
	}
	answer, err := s.Tools.Call(held(c), request)
	if err != nil {
		return err
	}
	body, err := answer.JSON()
	return sendResult(c, body, err)
}

type conversationQuery struct {
	ConversationID string `json:"conversation_id" trim:"true" min:"1" max:"256"`
}

// namedConversation reads the conversation that the query or a header names.
func namedConversation(c *fiber.Ctx) (string, error) {
	var asked conversationQuery
	if len(c.Request().URI().QueryString()) > 0 {
		if err := decodeQuery(c, &asked); err != nil {
			return "", err
		}
	}
	switch named := strings.TrimSpace(c.Get(schema.HeaderConversation)); {
	case named == "":
		return asked.ConversationID, nil
	case len(named) > maxConversationBytes || !utf8.ValidString(named):
		return "", rig.FieldError(schema.HeaderConversation, "must be at most %d bytes of UTF-8", maxConversationBytes)
	case asked.ConversationID != "" && asked.ConversationID != named:
		return "", rig.FieldError(schema.HeaderConversation, "differs from the query's conversation_id; give one of them")
	default:
		return named, nil
	}
}

const maxConversationBytes = 256
