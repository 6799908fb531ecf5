package schema

import (
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/view"
)

// Types of the text messages that come out of /rig/stream/{id}.
const (
	StreamTypeState  = "state"
	StreamTypePage   = "page"
	StreamTypeActed  = "acted"
	StreamTypeCursor = "cursor"
	StreamTypeCopied = "copied"
	StreamTypeError  = "error"
	StreamTypeNote   = "note"
)

// Types of the text messages that go in. Input has an action in place of a type.
const (
	StreamTypeAck      = "ack"
	StreamTypeView     = "view"
	StreamTypePause    = "pause"
	StreamTypeResume   = "resume"
	StreamTypeUnmute   = "unmute"
	StreamTypeMute     = "mute"
	StreamTypeHeard    = "heard"
	StreamTypeRenew    = "renew"
	StreamTypeTake     = "take"
	StreamTypeHandBack = "hand_back"
)

// StreamAck acknowledges a frame, and StreamHeard a piece of sound. These
// spellings are never parsed.
const (
	StreamAck   = `{"type":"ack"}`
	StreamHeard = `{"type":"heard"}`
)

// StreamState is the rig as one viewer should see it.
type StreamState struct {
	Type        string          `json:"type"`
	Kind        rig.Kind        `json:"kind"`
	Engine      rig.Engine      `json:"engine"`
	Phase       rig.Phase       `json:"phase"`
	Detail      string          `json:"detail"`
	CloseReason rig.CloseReason `json:"close_reason"`
	Lane        Lane            `json:"lane"`
	ExpiresAt   time.Time       `json:"expires_at"`
	Controller  *string         `json:"controller"`
	// Controlling says that this viewer is the controller.
	Controlling    bool                `json:"controlling"`
	Private        bool                `json:"private"`
	ControlRequest *rig.ControlRequest `json:"control_request"`
	Recorded       bool                `json:"recorded"`
}

// StreamPage is a browser's active tab.
type StreamPage struct {
	Type string `json:"type"`
	view.Page
}

// StreamActed is where an agent has just acted.
type StreamActed struct {
	Type string `json:"type"`
	view.Mark
}

// StreamCursor is the shape of a desktop's pointer.
type StreamCursor struct {
	Type string `json:"type"`
	view.Cursor
}

// StreamCopied tells the viewer in control that a program took a desktop's clipboard.
type StreamCopied struct {
	Type string `json:"type"`
}

// StreamNote gives the PrivateNote of a take, for the viewer to show.
type StreamNote struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// StreamError refuses one message.
type StreamError struct {
	Type string `json:"type"`
	// Request is the message's action or type.
	Request string   `json:"request"`
	Code    rig.Code `json:"code"`
	Detail  string   `json:"detail"`
	Field   string   `json:"field"`
}

// StreamView asks for a size and a quality of frames.
type StreamView struct {
	Type string `json:"type"`
	view.Quality
}

// StreamRenew replaces a socket's link, on either lane.
type StreamRenew struct {
	Type  string `json:"type"`
	Query string `json:"query" required:"true" min:"1" max:"4096"`
}

// StreamTake takes control.
type StreamTake struct {
	Type string `json:"type"`
	TakeRequest
}
