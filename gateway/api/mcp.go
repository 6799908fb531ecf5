package api

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/mcp"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/tools"
	"github.com/rigs/rigs/shim/rig"
)

// mcpBeat is how long a call may take before its answer becomes a stream, and
// then how often it reports progress and looks for a cancellation.
const mcpBeat = 500 * time.Millisecond

func (s *Server) postMCP(c *fiber.Ctx) error {
	caller, err := s.actor(c)
	if err != nil {
		return err
	}
	if c.Get(fiber.HeaderOrigin) != "" { // The recalled settings may be old.
		if caller, err = s.Auth.Refresh(s.work, caller); err != nil {
			return err
		}
	}
	request, err := s.mcpRequest(c, caller)
	if err != nil {
		return err
	}
	body, err := readBody(c, mcp.MaxMessageBytes)
	if err != nil {
		return err
	}
	message, malformed := mcp.Parse(body)
	if message.IsCall(func(name string) string { return c.Get(name) }) {
		request.Tool, request.Arguments = message.Params.Name, message.Params.Arguments
		return s.callOverMCP(c, message, request)
	}

	if request.Caller, err = s.Auth.Refresh(s.work, caller); err != nil {
		return err
	}
	if malformed != nil {
		return malformed
	}
	if message.Discovers() && request.Unnamed() {
		return sendResult(c, message.DemandSession(), nil)
	}
	// Without a session, ids are not one client's own.
	if id := message.Cancels(); id != "" && request.Session != "" {
		if err := s.Store.Cancel(s.work, caller.WorkspaceID, s.callName(request, id)); err != nil {
			return err
		}
		return c.Status(fiber.StatusAccepted).Send(nil)
	}
	return s.serveMCP(c, message, body, request)
}

// mcpRequest checks where a request comes from, and reads whose rigs it means.
func (s *Server) mcpRequest(c *fiber.Ctx, caller auth.Caller) (request tools.Request, err error) {
	if err := s.checkOrigin(c, caller); err != nil {
		return request, err
	}
	request = tools.Request{Caller: caller, Session: c.Get(mcp.HeaderSession), Suggest: mcp.NewSession}
	if request.Session != "" && !mcp.IsSession(request.Session) {
		return request, rig.Errorf(rig.NotFound, "%s is not one that a gateway gave; initialize again without it", mcp.HeaderSession)
	}
	request.Conversation, err = namedConversation(c)
	return request, err
}

func (s *Server) callName(request tools.Request, id string) string {
	return s.Auth.Audit.Sum("mcp call", request.Caller.ID, request.Session, id)
}

func (s *Server) serveMCP(c *fiber.Ctx, message *mcp.Message, body []byte, request tools.Request) error {
	response, err := mcp.Serve(s.work, http.Header(c.GetReqHeaders()), body, func(tool string, arguments []byte) (tools.Answer, error) {
		request.Tool, request.Arguments = tool, arguments
		return s.runTool(s.work, request)
	})
	if err != nil {
		return err
	}
	if message.Initializes() && response.Status == fiber.StatusOK {
		c.Set(mcp.HeaderSession, mcp.NewSession())
	}
	c.Response().Header.SetContentType(response.ContentType)
	return c.Status(response.Status).Send(response.Body)
}

// runTool is for a goroutine that Server.guard does not cover.
func (s *Server) runTool(ctx context.Context, request tools.Request) (_ tools.Answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return s.Tools.Call(ctx, request)
}

func (s *Server) endMCPSession(c *fiber.Ctx, caller auth.Caller) error {
	request, err := s.mcpRequest(c, caller)
	if err != nil {
		return err
	}
	if request.Session == "" {
		return rig.FieldError(mcp.HeaderSession, "is required")
	}
	// A conversation that has a name is for whoever named it to end.
	if request.Conversation == "" && caller.ConversationID == "" {
		if _, err := s.Rigs.EndSession(s.work, caller, request.Session); err != nil {
			return err
		}
	}
	return c.SendStatus(fiber.StatusNoContent)
}

// mcpCall is a call to a tool under way.
type mcpCall struct {
	message *mcp.Message
	request tools.Request
	// starting is the step that its rig is at, or "" once the action runs.
	starting atomic.Value

	// done is closed once these are set.
	done   chan struct{}
	answer tools.Answer
	err    error
}

func (s *Server) callOverMCP(c *fiber.Ctx, message *mcp.Message, request tools.Request) error {
	call := &mcpCall{message: message, request: request, done: make(chan struct{})}
	call.request.Progress = func(step string) { call.starting.Store(step) }
	ctx, cancel := context.WithCancelCause(held(c))
	go func() {
		defer close(call.done)
		call.answer, call.err = s.runTool(ctx, call.request)
	}()

	select {
	case <-call.done:
		cancel(nil)
		if rig.HasCode(call.err, rig.Unauthenticated) {
			return call.err
		}
		return sendResult(c, message.Reply(call.answer, call.err), nil)
	case <-time.After(mcpBeat):
	}
	conn := c.Context().Conn()
	c.Response().Header.SetContentType(schema.EventStream)
	c.Set("X-Accel-Buffering", "no")
	c.Response().SetBodyStreamWriter(func(w *bufio.Writer) {
		defer cancel(errCancelled)
		// A client that cannot be written to has left.
		_ = s.followCall(call, &lineWriter{w: w, conn: conn})
	})
	return nil
}

var errCancelled = rig.Errorf(rig.OutcomeUnknown, "the client cancelled the call")

// followCall returns once the call has been answered or is no longer wanted.
func (s *Server) followCall(call *mcpCall, out *lineWriter) error {
	send := func(message []byte) error {
		if message == nil {
			return out.line([]byte(":\n"))
		}
		return out.line([]byte("event: message\ndata: "), message, []byte("\n"))
	}
	name := s.callName(call.request, string(call.message.ID))
	beats := time.NewTicker(mcpBeat)
	defer beats.Stop()
	for count := 1; ; count++ {
		if call.request.Session != "" {
			// An outage of Redis is no reason to end an action.
			if cancelled, _ := s.Store.Cancelled(s.work, call.request.Caller.WorkspaceID, name); cancelled {
				return nil
			}
		}
		step, _ := call.starting.Load().(string)
		if err := send(call.message.Progress(count, cmp.Or(step, "Running"))); err != nil {
			return err
		}
		select {
		case <-call.done:
			return send(call.message.Reply(call.answer, call.err))
		case <-beats.C:
		}
	}
}
