package faults

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// evidence is what users were told, and what the fleet shows afterwards.
type evidence struct {
	told
	rigs map[string]rig.Rig
	logs map[string][]schema.LogEntry
	// doomed holds the rigs that a fault was meant to fail.
	doomed map[string]bool
	// These are gathered only once the fleet is at rest. Machines are counted by host.
	events   []schema.Event
	machines map[string]int
}

func (u *users) rigs(ctx context.Context) (map[string]rig.Rig, error) {
	all, err := insist(ctx, func(ctx context.Context) ([]rig.Rig, error) {
		return client.Collect(u.admin.Rigs(ctx, client.Filter{}))
	})
	rigs := map[string]rig.Rig{}
	for _, r := range all {
		rigs[r.ID] = r
	}
	return rigs, err
}

func (u *users) gather(ctx context.Context, doomed map[string]bool) (e evidence, err error) {
	e = evidence{told: u.soFar(), logs: map[string][]schema.LogEntry{}, doomed: doomed}
	if e.rigs, err = u.rigs(ctx); err != nil {
		return e, err
	}
	for id := range e.rigs {
		if e.logs[id], err = client.Collect(u.admin.Log(ctx, id)); err != nil {
			return e, err
		}
	}
	return e, nil
}

// events reads a workspace's from the first, until the stream falls silent.
func (f *fleet) events(ctx context.Context, token string) (events []schema.Event, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.url+"/v1/events", nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Last-Event-Id": {"0-0"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if lines.Text() == ":" {
			return events, nil
		}
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			var event schema.Event
			if err := json.Unmarshal([]byte(data), &event); err != nil {
				return nil, err
			}
			events = append(events, event)
		}
	}
	return nil, fmt.Errorf("the events ended early, with %s", response.Status)
}

// problems collects what one check finds.
type problems []error

func (p *problems) unless(ok bool, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (e evidence) checkLogs() error {
	var found problems
	for _, a := range e.actions {
		log := e.logs[a.rig]
		i := slices.IndexFunc(log, func(row schema.LogEntry) bool { return row.Seq == a.seq })
		found.unless(i >= 0 && log[i].Args["command"] == command(a.mark) && log[i].Outcome == rig.OutcomeOK, "the log lacks the success of %+v", a)
	}
	commands, takes := map[any]bool{}, map[request]int{}
	for id, log := range e.logs {
		for _, row := range log {
			if commands[row.Args["command"]] = true; row.Action == "take_control" && row.Outcome != string(rig.ControlHeld) {
				takes[request{id, strings.TrimPrefix(row.Principal, "human:"), take}]++
			}
		}
	}
	for id, marks := range e.marks {
		for _, mark := range marks {
			number, _ := strconv.Atoi(mark)
			found.unless(commands[command(number)], "command %s ran in %s and has no row", mark, id)
		}
	}
	for _, op := range e.control {
		if asked, answered := op.Input.(request), op.Output.(answer); asked.order == take && !answered.refused && !answered.unknown {
			takes[asked]--
			found.unless(takes[asked] >= 0, "the log lacks %+v", asked)
		}
	}
	return errors.Join(found...)
}

func (e evidence) checkRuns() error {
	var found problems
	for id, marks := range e.marks {
		seen := map[string]bool{}
		for _, mark := range marks {
			found.unless(!seen[mark], "command %s ran twice in %s", mark, id)
			seen[mark] = true
		}
	}
	return errors.Join(found...)
}

func (e evidence) checkNumbers() error {
	var found problems
	marks, seqs := map[action]int{}, map[int]int64{}
	for _, a := range e.actions {
		number := action{rig: a.rig, seq: a.seq}
		found.unless(marks[number] == 0 || marks[number] == a.mark, "%+v has the number of command %d", a, marks[number])
		found.unless(seqs[a.mark] == 0 || seqs[a.mark] == a.seq, "%+v was first given the number %d", a, seqs[a.mark])
		marks[number], seqs[a.mark] = a.mark, a.seq
	}
	for id, log := range e.logs {
		for i, row := range log {
			found.unless(row.Seq == int64(i+1), "row %d of %s has the number %d", i+1, id, row.Seq)
		}
	}
	return errors.Join(found...)
}

func (e evidence) checkFates() error {
	var found problems
	for id := range e.ready {
		now, listed := e.rigs[id]
		reason, closed := e.closed[id]
		found.unless(listed, "%s was opened and is not listed", id)
		found.unless(!closed || now.Phase.Ended() && now.CloseReason == reason, "%s was closed (%s) and is %s (%s)", id, reason, now.Phase, now.CloseReason)
		found.unless(!now.Phase.Ended() || now.CloseReason == rig.Requested || e.doomed[id], "%s was healthy and is %s (%s: %s)", id, now.Phase, now.CloseReason, now.Detail)
	}
	return errors.Join(found...)
}

func (e evidence) checkEvents() error {
	var found problems
	reasons := map[string][]string{}
	for _, event := range e.events {
		if event.Type == schema.RigClosedEvent {
			reasons[event.RigID] = append(reasons[event.RigID], event.Reason)
		}
	}
	for id, r := range e.rigs {
		var want []string
		if r.Phase.Ended() {
			want = []string{string(r.CloseReason)}
		}
		found.unless(slices.Equal(reasons[id], want), "%s has the close events %q, want %q", id, reasons[id], want)
	}
	return errors.Join(found...)
}

func (e evidence) checkMachines() error {
	var found problems
	open := map[string]int{}
	for _, r := range e.rigs {
		if !r.Phase.Ended() {
			open[r.Host]++
		}
	}
	for host, machines := range e.machines {
		found.unless(machines == open[host], "%s runs %d machines for %d open rigs", host, machines, open[host])
	}
	return errors.Join(found...)
}

// provesChecks spoils sound evidence in one way for each check, which must notice.
func (e evidence) provesChecks(t *testing.T) {
	first := e.actions[0]
	for name, spoiled := range map[string]func(evidence) error{
		"a lost row": func(e evidence) error {
			e.logs = maps.Clone(e.logs)
			e.logs[first.rig] = slices.DeleteFunc(slices.Clone(e.logs[first.rig]), func(row schema.LogEntry) bool { return row.Seq == first.seq })
			return e.checkLogs()
		},
		"a second run": func(e evidence) error {
			e.marks = map[string][]string{first.rig: append(slices.Clone(e.marks[first.rig]), strconv.Itoa(first.mark))}
			return e.checkRuns()
		},
		"a reused number": func(e evidence) error {
			e.actions = append(slices.Clone(e.actions), action{first.rig, -1, first.seq})
			return e.checkNumbers()
		},
		"an undone takeover": func(e evidence) error {
			e.control = append(slices.Clone(e.control),
				porcupine.Operation{Input: request{first.rig, "cy", take}, Output: answer{}, Call: -2, Return: -1})
			return e.checkControl()
		},
		"a failed healthy rig": func(e evidence) error {
			e.doomed = nil
			return e.checkFates()
		},
		"a lost event": func(e evidence) error {
			i := slices.IndexFunc(e.events, func(event schema.Event) bool { return event.Type == schema.RigClosedEvent })
			e.events = slices.Delete(slices.Clone(e.events), i, i+1)
			return e.checkEvents()
		},
		"an orphan": func(e evidence) error {
			e.machines = map[string]int{"host-a": e.machines["host-a"] + 1}
			return e.checkMachines()
		},
	} {
		if spoiled(e) == nil {
			t.Errorf("%s goes unnoticed", name)
		}
	}
}
