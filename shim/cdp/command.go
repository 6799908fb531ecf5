// Package cdp lets a script that nobody trusts speak the DevTools protocol to a
// rig's Chromium. Gateways parse and vet its commands, and a shim relays them.
package cdp

import (
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// MaxCommandBytes counts a command once it is unpacked. Playwright sends each
	// page a script of over 300 KB.
	MaxCommandBytes = 1 << 20
	// maxID bounds a script's ids, and a relay's own come after it.
	maxID = 1_000_000_000
	// The codes of a command that is unknown, and of one that failed.
	codeUnknown, codeFailed = -32601, -32000
)

// JavaScript's strings may hold half a surrogate pair. Repeated names stay
// refused, so that Chromium cannot read another value than the one vetted.
var halfPairs = jsontext.AllowInvalidUTF8(true)

// methodPattern keeps all but a name out of the log.
var methodPattern = regexp.MustCompile(`^[A-Z][A-Za-z]{0,31}\.[a-z][A-Za-z0-9]{0,63}$`)

type object = map[string]any

// Command is a call of the protocol.
type Command struct {
	ID      int            `json:"id"`
	Method  string         `json:"method"`
	Session string         `json:"sessionId,omitempty"`
	Params  jsontext.Value `json:"params,omitzero"`
}

// Burst is commands that one write to the log has admitted.
type Burst struct {
	Write    link.Write
	Commands []Command
}

// Parse reads one message from a script.
func Parse(data []byte) (Command, error) {
	var c Command
	switch err := json.Unmarshal(data, &c, halfPairs); {
	case err != nil || !utf8.Valid(data):
		return c, rig.Errorf(rig.Invalid, "a message must be a JSON object of id, method, params and sessionId, with no name repeated")
	case c.ID < -maxID || c.ID > maxID:
		return c, rig.FieldError("id", "must be within ±%d", maxID)
	case !methodPattern.MatchString(c.Method):
		return c, rig.FieldError("method", "must be a name such as Page.navigate")
	}
	return c, nil
}

// Refusal is the answer to a command that was not run.
func (c Command) Refusal(cause error) []byte {
	failure, code := rig.AsError(cause, rig.Unavailable), codeFailed
	if failure.Code == rig.Unsupported {
		code = codeUnknown
	}
	return c.answer("error", object{"code": code, "message": string(failure.Code) + ": " + failure.Detail})
}

// Done is the answer to a command that has no result.
func (c Command) Done() []byte { return c.answer("result", object{}) }

func (c Command) answer(field string, value object) []byte {
	answer := object{"id": c.ID, field: value}
	if c.Session != "" {
		answer["sessionId"] = c.Session
	}
	return encode(answer)
}

// encode is for values that are made of valid JSON.
func encode(value any) []byte {
	data, _ := json.Marshal(value, halfPairs, jsontext.PreserveRawStrings(true))
	return data
}
