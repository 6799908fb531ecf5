package tools

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

const cachedSlots = 16384

// Service runs tools.
type Service struct {
	store *store.Store
	auth  *auth.Authenticator
	rigs  *rigs.Service
	// holders spares a read for each action. An entry that is out of date names
	// a rig that refuses the action.
	holders *lru.Cache[store.Slot, string]
}

// New makes a Service.
func New(db *store.Store, authenticator *auth.Authenticator, service *rigs.Service) (*Service, error) {
	holders, err := lru.New[store.Slot, string](cachedSlots)
	return &Service{store: db, auth: authenticator, rigs: service, holders: holders}, err
}

// Request is one call to a tool.
type Request struct {
	// Caller may come from Authenticator.Recall.
	Caller    auth.Caller
	Tool      string
	Arguments []byte
	Attempt   auth.Attempt
	// Conversation is the one that the client's set-up names, if any.
	Conversation string
	// Session is the conversation of the client's connection, if it has one.
	Session string
	// Suggest is set for clients that cannot know who else has their token. A call
	// that is Unnamed then gets no rig, but a name from Suggest to try again with.
	Suggest func() string
	// Progress, if set, gets each step of a rig that is starting, and then "".
	Progress func(step string)
}

// Unnamed reports whether only a call's arguments could name its conversation.
func (r Request) Unnamed() bool {
	return r.Conversation == "" && r.Session == "" && r.Caller.ConversationID == ""
}

// call is a request under way.
type call struct {
	*Service
	Request
}

// Call runs a tool. If ctx ends, so does the action. A *rig.Error says what to
// try next.
func (s *Service) Call(ctx context.Context, request Request) (Answer, error) {
	c := &call{s, request}
	var answer Answer
	t, err := find(request.Tool)
	if err == nil {
		answer, err = t.run(ctx, c)
	}
	if err == nil || rig.HasCode(err, rig.Unavailable) {
		return answer, err
	}
	if tokenErr := c.verify(ctx); rig.HasCode(tokenErr, rig.Unauthenticated) {
		return Answer{}, tokenErr
	}
	return Answer{}, advise(err, answer)
}

// verify checks a token that may have been revoked since it was recalled.
func (c *call) verify(ctx context.Context) error {
	caller, err := c.auth.Refresh(ctx, c.Caller)
	if err == nil {
		c.Caller = caller
	}
	return err
}
