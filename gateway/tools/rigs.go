package tools

import (
	"context"
	"strconv"
	"strings"

	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

const listPage = 100

var (
	rigList  = declare("rig_list", "List the workspace's open rigs, newest first. Those of your own conversation have mine: true.", nil, listRigs)
	rigClose = declare("rig_close", "Destroy a rig and its disk. This cannot be undone.", rig.ControlClasses, closeRig)
)

// summary is as much of a rig as a model needs.
type summary struct {
	ID             string          `json:"id"`
	Surface        rig.Surface     `json:"surface"`
	Exec           bool            `json:"exec"`
	Engine         rig.Engine      `json:"engine,omitempty"`
	Phase          rig.Phase       `json:"phase"`
	CloseReason    rig.CloseReason `json:"close_reason,omitempty"`
	Display        *rig.Display    `json:"display"`
	Controller     *string         `json:"controller"`
	ConversationID string          `json:"conversation_id"`
	EgressNote     string          `json:"egress_note,omitempty"`
	Mine           bool            `json:"mine,omitzero"`
}

func summarize(row store.Rig) summary {
	return summary{
		ID: row.ID, Surface: row.Surface, Exec: row.Exec, Engine: row.Engine, Phase: row.Phase, CloseReason: row.CloseReason,
		Display: row.Display, Controller: row.Controller, ConversationID: row.ConversationID, EgressNote: row.EgressNote,
	}
}

type listArgs struct {
	Cursor         int64  `json:"cursor" min:"0" doc:"The next of the last answer, if it had one."`
	ConversationID string `json:"conversation_id" trim:"true" min:"1" max:"256" doc:"Leave out, unless you pass it to other tools."`
}

type listReply struct {
	Rigs []summary `json:"rigs"`
	Next string    `json:"next,omitempty"`
}

func listRigs(ctx context.Context, c *call, args *listArgs) (reply listReply, err error) {
	own, _, err := c.conversation(args.ConversationID)
	if err != nil {
		return reply, err
	}
	open := rigs.Query{Phases: []rig.Phase{rig.Provisioning, rig.Ready, rig.Parked}}
	rows, next, err := c.rigs.List(ctx, c.Caller, open, store.Page{Cursor: args.Cursor, Limit: listPage})
	for _, row := range rows {
		entry := summarize(row)
		entry.Mine = row.ConversationID == own && row.Space == c.Caller.Space
		reply.Rigs = append(reply.Rigs, entry)
	}
	if next != 0 {
		reply.Next = strconv.FormatInt(next, 10)
	}
	return reply, err
}

type closeArgs struct {
	RigID string `json:"rig_id" required:"true" min:"1" max:"64" doc:"An id from rig_list."`
}

func closeRig(ctx context.Context, c *call, args *closeArgs) (summary, error) {
	row, err := c.rigs.Close(context.WithoutCancel(ctx), c.Caller, strings.ToLower(strings.TrimSpace(args.RigID)))
	return summarize(row), err
}
