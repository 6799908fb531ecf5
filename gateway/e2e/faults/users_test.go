package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http/httptrace"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

// insist repeats a request under one Idempotency-Key until it has an answer that stands.
func insist[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	return insistAs(ctx, rand.Text(), request)
}

func insistAs[T any](ctx context.Context, key string, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(client.WithIdempotencyKey(ctx, key), expect.Patience)
	defer cancel()
	// A rig is not found between a failover or its shim's restart and the next roll call.
	passing := []rig.Code{rig.Unavailable, rig.OutcomeUnknown, rig.StillProvisioning, rig.NotFound, rig.NoCapacity}
	for {
		answer, err := request(ctx)
		refusal, answered := errors.AsType[*rig.Error](err)
		if err == nil || answered && !slices.Contains(passing, refusal.Code) || pace.Sleep(ctx, 100*time.Millisecond) != nil {
			return answer, err
		}
	}
}

// action is a command that was acknowledged, under its row's number.
type action struct {
	rig  string
	mark int
	seq  int64
}

// command leaves its mark in the guest, and gives every mark so far.
func command(mark int) string {
	return fmt.Sprintf("echo %d >>marks; sleep 0.05; echo $(<marks)", mark)
}

// told is what users have been told.
type told struct {
	// ready holds the rigs that opened, and closed the reasons that closes gave.
	ready   map[string]bool
	closed  map[string]rig.CloseReason
	actions []action
	// marks is the longest list seen inside each rig.
	marks   map[string][]string
	control []porcupine.Operation
}

// users are an agent and two people of one workspace, who remember what they are told.
type users struct {
	t            *testing.T
	admin, agent *client.Client
	adminToken   string
	people       map[string]*client.Client
	began        time.Time
	lastMark     atomic.Int64
	// retried counts the requests that had to be sent again.
	retried atomic.Int64

	mu   sync.Mutex
	told told
}

func newUsers(t *testing.T, f *fleet) *users {
	u := &users{t: t, began: time.Now(), people: map[string]*client.Client{}}
	u.told = told{ready: map[string]bool{}, closed: map[string]rig.CloseReason{}, marks: map[string][]string{}}
	u.admin, u.adminToken = f.workspace(t, schema.SettingsChange{LogCommands: new(true), ControlLeaseS: 3600})
	member := func(name string, kind schema.PrincipalKind) *client.Client {
		return u.admin.WithToken(expect.OK(insist(t.Context(), func(ctx context.Context) (schema.NewToken, error) {
			return u.admin.CreateToken(ctx, schema.TokenRequest{Name: name, Kind: kind})
		})).In(t).Secret)
	}
	u.agent, u.people["ada"], u.people["bo"] = member("bot", schema.Agent), member("ada", schema.Human), member("bo", schema.Human)
	return u
}

func (u *users) note(write func(*told)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	write(&u.told)
}

func (u *users) soFar() (so told) {
	u.note(func(t *told) {
		so = told{maps.Clone(t.ready), maps.Clone(t.closed), slices.Clone(t.actions), maps.Clone(t.marks), slices.Clone(t.control)}
	})
	return so
}

// expect fails the test for an error that no fault explains.
func (u *users) expect(what string, err error, codes ...rig.Code) {
	if err != nil && u.t.Context().Err() == nil && !slices.ContainsFunc(codes, func(code rig.Code) bool { return rig.HasCode(err, code) }) {
		u.t.Errorf("%s: %v", what, err)
	}
}

// openAs gives a ready rig, asking anew for one that fails to start.
func openAs(ctx context.Context, api *client.Client) (opened rig.Rig, err error) {
	const tries, waitS = 5, 5
	for range tries {
		opened, err = insist(ctx, func(ctx context.Context) (rig.Rig, error) {
			opened, err := api.Open(ctx, schema.OpenRequest{Surface: schema.SurfaceTerminal}, waitS)
			if err == nil {
				err = rig.Errorf(rig.StillProvisioning, "%s", opened.Detail)
			}
			if opened.Phase == rig.Ready {
				err = nil
			}
			return opened, err
		})
		if !rig.HasCode(err, rig.RigClosed) {
			break
		}
	}
	return opened, err
}

func (u *users) open() (rig.Rig, error) {
	opened, err := openAs(u.t.Context(), u.agent)
	if u.expect("open", err); err == nil {
		u.note(func(t *told) { t.ready[opened.ID] = true })
	}
	return opened, err
}

func (u *users) close(id string) {
	closed, err := insist(u.t.Context(), func(ctx context.Context) (rig.Rig, error) { return u.admin.Close(ctx, id) })
	if u.expect("close "+id, err); err == nil {
		u.note(func(t *told) { t.closed[id] = closed.CloseReason })
	}
}

// act runs a new command, and gives its mark.
func (u *users) act(id string) (mark int, err error) {
	mark = int(u.lastMark.Add(1))
	return mark, u.contend(request{rig: id, order: act}, func(ctx context.Context) error { return u.send(ctx, id, mark) })
}

// send may repeat a command that has been answered.
func (u *users) send(ctx context.Context, id string, mark int) error {
	var data rig.ExecData
	result, err := insistAs(ctx, strconv.Itoa(mark), func(ctx context.Context) (rig.Result, error) {
		return u.agent.Act(ctx, id, client.Action{Verb: "exec", Args: rig.ExecArgs{Command: command(mark)}}, &data)
	})
	if err != nil {
		return err
	}
	if data.Stdout == nil || !slices.Contains(strings.Fields(*data.Stdout), strconv.Itoa(mark)) {
		return fmt.Errorf("command %d was acknowledged and left no mark: %+v", mark, data)
	}
	u.note(func(t *told) {
		t.actions = append(t.actions, action{id, mark, result.Seq})
		if marks := strings.Fields(*data.Stdout); len(marks) > len(t.marks[id]) {
			t.marks[id] = marks
		}
	})
	return nil
}

// order has a person take or release control.
func (u *users) order(id, person string, what order) error {
	return u.contend(request{id, person, what}, func(ctx context.Context) error {
		_, err := insist(ctx, func(ctx context.Context) (rig.Rig, error) {
			if what == take {
				return u.people[person].TakeControl(ctx, id, schema.TakeRequest{})
			}
			return u.people[person].ReleaseControl(ctx, id)
		})
		return err
	})
}

// contend puts a request that control can refuse into the history, retries and all.
func (u *users) contend(asked request, send func(context.Context) error) error {
	var sent atomic.Int64
	op := porcupine.Operation{Input: asked, Call: int64(time.Since(u.began))}
	err := send(httptrace.WithClientTrace(u.t.Context(), &httptrace.ClientTrace{GetConn: func(string) { sent.Add(1) }}))
	op.Return = int64(time.Since(u.began))
	u.expect(fmt.Sprintf("%+v", asked), err, rig.ControlHeld, rig.RigClosed)
	answered := answer{refused: rig.HasCode(err, rig.ControlHeld), retried: sent.Load() > 1}
	if answered.unknown = err != nil && !answered.refused; answered.unknown {
		op.Return = math.MaxInt64
	}
	if op.Output = answered; answered.retried {
		u.retried.Add(1)
	}
	if !answered.unknown || asked.order != act {
		u.note(func(t *told) { t.control = append(t.control, op) })
	}
	return err
}
