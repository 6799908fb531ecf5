package soak

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

// lifeLimit covers the first build of a pack.
const lifeLimit = 20 * time.Minute

// life is one rig, from its open to its end.
type life struct {
	*soak
	number  int
	request schema.OpenRequest
	// admin is a person, and agent has a token that is this life's alone.
	admin, agent       *client.Client
	workspace, tokenID string
	rig                rig.Rig
}

// ending is one way for a rig to go.
type ending struct {
	reason rig.CloseReason
	// prepare, if set, comes before the open.
	prepare func(context.Context, *life) error
	// end is nil if the rig ends by itself, and may then do so at any step.
	end func(context.Context, *life) error
	// early ends the rig while it may still be starting.
	early bool
}

var endings = []ending{
	{reason: rig.Requested, end: closeRig},
	{reason: rig.ConversationEnded, end: func(ctx context.Context, l *life) error {
		_, err := l.agent.EndConversation(ctx, l.rig.ConversationID)
		return err
	}},
	{reason: rig.WorkspaceGone, end: func(ctx context.Context, l *life) error { return l.admin.RevokeToken(ctx, l.tokenID) }},
	{reason: rig.Requested, end: closeRig, early: true},
	{reason: rig.WorkspaceGone, prepare: ownWorkspace, end: func(ctx context.Context, l *life) error { return l.operator.DeleteWorkspace(ctx, l.workspace) }},
	{reason: rig.TTLExpired, prepare: func(_ context.Context, l *life) error { l.request.TTLS = 2; return nil }},
	{reason: rig.IdleTimeout, prepare: func(_ context.Context, l *life) error { l.admin = l.drowsy; return nil }},
}

// plainEndings, the first of them, leave a slow rig time to start and be driven.
const plainEndings = 3

func closeRig(ctx context.Context, l *life) error {
	_, err := l.agent.Close(ctx, l.rig.ID)
	return err
}

func ownWorkspace(ctx context.Context, l *life) error {
	made, err := l.operator.CreateWorkspace(ctx, "brief")
	if err != nil {
		return err
	}
	l.workspace, l.admin, l.request.Secrets = made.ID, l.admin.WithToken(made.AdminToken), []string{"key"}
	if _, err := l.admin.ChangeSettings(ctx, schema.SettingsChange{EgressGrantable: []string{l.site}}); err != nil {
		return err
	}
	_, err = l.admin.PutSecret(ctx, schema.SecretRequest{Name: "key", Value: rand.Text(), Hosts: []string{"api.test"}, Env: "KEY", Spaces: []string{"soak"}})
	return err
}

// plan gives the rig of a life, and how it ends.
func plan(number int) (schema.OpenRequest, ending) {
	request := schema.OpenRequest{Surface: schema.SurfaceTerminal, Backend: "runc", ConversationID: rand.Text(), Record: number%3 == 1}
	switch place := number % 200; {
	case place%100 == 25:
		request.Backend = "qemu-tcg"
	case place == 26:
		request.Surface = rig.SurfaceComputer
	case place >= 27 && place < everyKind:
		request.Surface, request.Engine = rig.SurfaceBrowser, []rig.Engine{rig.Chromium, rig.Firefox, rig.WebKit}[place-27]
	default:
		return request, endings[number%len(endings)]
	}
	return request, endings[number/100%plainEndings]
}

func (s *soak) live(ctx context.Context, number int) error {
	// Whatever a life leaves connected is dropped here, with no goodbye.
	ctx, cancel := context.WithTimeout(ctx, lifeLimit)
	defer cancel()
	request, ending := plan(number)
	request.Egress = &schema.Egress{Allow: []string{s.site}}
	l := &life{soak: s, number: number, request: request, admin: s.Admin}
	if err := l.run(ctx, ending); err != nil {
		_, _ = l.admin.Close(context.WithoutCancel(ctx), l.rig.ID) // It may not be open.
		return fmt.Errorf("life %d (%s %s on %s, to end as %s): %w", number, request.Surface, request.Engine, request.Backend, ending.reason, err)
	}
	return nil
}

func (l *life) run(ctx context.Context, e ending) error {
	if e.prepare != nil {
		if err := e.prepare(ctx, l); err != nil {
			return err
		}
	}
	token, err := l.admin.CreateToken(ctx, schema.TokenRequest{Name: "agent", Kind: schema.Agent, Space: "soak"})
	if err != nil {
		return err
	}
	l.agent, l.tokenID = l.admin.WithToken(token.Secret), token.ID
	if l.rig, err = l.agent.Open(ctx, l.request, 0); err != nil {
		return err
	}
	l.tally.add(strings.TrimSpace(fmt.Sprintf("%s %s %s", l.request.Backend, l.rig.Model().Kind, l.request.Engine)), 1)
	if e.end == nil {
		if err = l.useBriefly(ctx); rig.HasCode(err, rig.RigClosed) {
			err = nil
		}
	} else if !e.early {
		err = l.use(ctx)
	}
	if err == nil && e.end != nil {
		err = e.end(ctx, l)
	}
	if err != nil || l.workspace != "" {
		return err // No token of a deleted workspace can ask after its rig.
	}
	if err = l.awaitEnd(ctx, l.rig.ID, e.reason); err == nil && l.rig.Recorded {
		err = l.admin.DeleteRecording(ctx, l.rig.ID)
	}
	if err == nil && e.reason != rig.WorkspaceGone {
		err = l.admin.RevokeToken(ctx, l.tokenID)
	}
	return err
}

// await asks after a rig until done.
func (l *life) await(ctx context.Context, id string, done func(rig.Phase) bool) (rig.Rig, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		now, err := l.admin.Rig(ctx, id)
		if err != nil || done(now.Phase) {
			return now, err
		}
		if err := pace.Sleep(ctx, pause); err != nil {
			return now, errors.Join(err, fmt.Errorf("%s is still %s", id, now.Phase))
		}
	}
}

func (l *life) awaitStart(ctx context.Context) error {
	_, err := l.await(ctx, l.rig.ID, func(phase rig.Phase) bool { return phase != rig.Provisioning })
	return errors.Join(err, l.noteCgroups())
}

func (l *life) awaitEnd(ctx context.Context, id string, reason rig.CloseReason) error {
	ended, err := l.await(ctx, id, rig.Phase.Ended)
	if err == nil && ended.CloseReason != reason {
		return fmt.Errorf("%s ended as %s: %s", id, ended.CloseReason, ended.Detail)
	}
	return err
}
