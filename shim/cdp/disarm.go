package cdp

import (
	"context"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	addInit    = "Page.addScriptToEvaluateOnNewDocument"
	removeInit = "Page.removeScriptToEvaluateOnNewDocument"
	// maxInitBytes bounds the init scripts of one connection.
	maxInitBytes = 32 << 20
)

// initScript is code that the browser runs in each new document of a session.
type initScript struct {
	add Command
	// name is the script's identifier for it, which outlasts the browser's. That
	// one is empty while the browser does not have it.
	name, identifier string
}

// errand is a relay's own command about an init script, not yet answered.
type errand struct {
	init *initScript
	// relayed is set if it stands for the script's command, whose answer is due.
	relayed bool
}

// Disarm takes the script's init scripts out of the browser, until Rearm.
func (r *Relay) Disarm(ctx context.Context) error {
	return r.runErrands(ctx, func(s *initScript) (c Command) {
		if s.identifier != "" {
			c = r.ownLocked(s.add.Session, removeInit, object{"identifier": s.identifier})
		}
		return c
	})
}

// Rearm puts them back, and runs them in the documents that have missed them.
func (r *Relay) Rearm(ctx context.Context) error {
	return r.runErrands(ctx, func(s *initScript) (c Command) {
		var params map[string]jsontext.Value
		if s.identifier == "" && json.Unmarshal(s.add.Params, &params, halfPairs) == nil && params != nil {
			params["runImmediately"] = jsontext.Value("true")
			c = r.ownLocked(s.add.Session, addInit, nil)
			c.Params = encode(params)
		}
		return c
	})
}

// runErrands sends the command, if any, that plan gives for each init script.
func (r *Relay) runErrands(ctx context.Context, plan func(*initScript) Command) error {
	defer context.AfterFunc(ctx, r.Close)() // A write heeds nothing else.
	var commands []Command
	err := r.when(ctx, func() bool {
		if len(r.errands) > 0 {
			return false
		}
		for _, s := range r.inits {
			if c := plan(s); c.ID != 0 {
				r.errands[c.ID], commands = errand{init: s}, append(commands, c)
			}
		}
		return true
	})
	if err == nil {
		err = r.write(commands...)
	}
	if err != nil {
		return err
	}
	return r.when(ctx, func() bool { return len(r.errands) == 0 })
}

// noteInitLocked gives a script's command as the browser gets it. An addition
// goes under an id of the relay's, since a script could repeat its own.
func (r *Relay) noteInitLocked(c Command) (Command, error) {
	switch c.Method {
	case addInit:
		size := len(c.Params)
		for _, s := range r.inits {
			size += len(s.add.Params)
		}
		if size > maxInitBytes || len(r.inits) >= maxTracked {
			return c, rig.Errorf(rig.TooLarge, "a connection has at most %d init scripts, of %d MiB in all", maxTracked, maxInitBytes>>20)
		}
		s := &initScript{add: c}
		c.ID = r.ownLocked(c.Session, addInit, nil).ID
		s.name, r.inits, r.errands[c.ID] = strconv.Itoa(c.ID), append(r.inits, s), errand{s, true}
	case removeInit:
		var p identified
		_ = engine.Unmarshal(c.Params, &p) // No script has an empty name.
		i := slices.IndexFunc(r.inits, func(s *initScript) bool {
			return s.name == p.Identifier && s.add.Session == c.Session && s.identifier != ""
		})
		if i < 0 {
			return c, rig.Errorf(rig.NotFound, "Script not found")
		}
		c.Params, r.inits = encode(identified{r.inits[i].identifier}), slices.Delete(r.inits, i, i+1)
	}
	return c, nil
}

type identified struct {
	Identifier string `json:"identifier"`
}

// finishErrandLocked gives the script's answer in place of the browser's, if one is due.
func (r *Relay) finishErrandLocked(m message) message {
	e, ok := r.errands[m.ID]
	if !ok {
		return m
	}
	delete(r.errands, m.ID)
	var answer struct {
		Result identified `json:"result"`
		Error  object     `json:"error"`
	}
	_ = engine.Unmarshal(m.data, &answer) // Without an identifier it has failed.
	if len(answer.Result.Identifier) > maxIDBytes {
		answer.Result.Identifier, answer.Error = "", object{"message": errLongIDs.Error()}
	}
	s := e.init
	switch s.identifier = answer.Result.Identifier; {
	case !e.relayed:
		return m
	case s.identifier == "":
		r.inits = slices.DeleteFunc(r.inits, func(other *initScript) bool { return other == s })
		return message{ID: s.add.ID, data: s.add.answer("error", answer.Error)}
	}
	return message{ID: s.add.ID, data: s.add.answer("result", object{"identifier": s.name})}
}
