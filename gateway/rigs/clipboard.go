package rigs

import (
	"context"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// crossed is the audit row of a person's use of the clipboard.
type crossed struct {
	Selection  string   `json:"selection" log:"plain"`
	TextBytes  int      `json:"text_bytes"`
	ImageBytes int      `json:"image_bytes"`
	Paths      []string `json:"paths" log:"plain"`
}

func (c *crossed) measure(content rig.Clipboard) {
	if c.TextBytes, c.Paths = len(content.Text), content.Files; content.Image != nil {
		c.ImageBytes = len(content.Image.Content)
	}
}

// ClipboardPermission gives what a person lets cross.
func (s *Service) ClipboardPermission(ctx context.Context, caller auth.Caller) (schema.ClipboardPermission, error) {
	if caller.Kind != schema.Human {
		return schema.ClipboardPermission{}, errAgentClipboard
	}
	return s.store.ClipboardPermission(ctx, caller.WorkspaceID, caller.Actor())
}

var errAgentClipboard = rig.Errorf(rig.Forbidden, "only a person has a clipboard permission; an agent uses clipboard_read and clipboard_write")

// ChangeClipboardPermission changes a person's own permission.
func (s *Service) ChangeClipboardPermission(ctx context.Context, caller auth.Caller, change schema.ClipboardChange) error {
	if caller.Kind != schema.Human {
		return errAgentClipboard
	}
	return s.store.ChangeClipboardPermission(ctx, caller.WorkspaceID, caller.Actor(), change)
}

// ReadClipboard gives a rig's clipboard, or with dragged only the paths of the
// files being dragged, for which the drag is consent enough.
func (s *Service) ReadClipboard(ctx context.Context, caller auth.Caller, id string, dragged bool) (content rig.Clipboard, err error) {
	facts := &crossed{Selection: "xdnd"}
	if !dragged {
		facts.Selection = "clipboard"
		permission, err := s.ClipboardPermission(ctx, caller)
		if err != nil {
			return content, err
		}
		if permission.FromRig == schema.Ask {
			return content, auth.Forbid("from_rig", "is ask: allow copying out of rigs first, for ten_minutes or always")
		}
	}
	err = s.transfer(ctx, caller, id, "clipboard_read", rig.Observe, facts, func(to reach) (err error) {
		content, err = link.ReadClipboard.Call(ctx, to.session, link.ReadClipboardRequest{Ref: to.ref, Actor: to.actor, Dragged: dragged})
		facts.measure(content)
		return err
	})
	return content, err
}

// WriteClipboard replaces a rig's clipboard.
func (s *Service) WriteClipboard(ctx context.Context, caller auth.Caller, id string, content rig.Clipboard) error {
	permission, err := s.ClipboardPermission(ctx, caller)
	if err != nil {
		return err
	}
	if permission.ToRig == schema.Deny {
		return auth.Forbid("to_rig", "is deny: you have turned off pasting into rigs")
	}
	facts := new(crossed)
	facts.measure(content)
	return s.transfer(ctx, caller, id, "clipboard_write", rig.Mutate, facts, func(to reach) error {
		_, err := link.WriteClipboard.Call(ctx, to.session, link.WriteClipboardRequest{Ref: to.ref, Actor: to.actor, Content: content})
		return err
	})
}
