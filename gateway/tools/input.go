package tools

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/rig"
)

// whereabouts are the arguments of a surface's tool that are not the verb's.
type whereabouts struct {
	Engine         rig.Engine `json:"engine" enum:"chromium firefox webkit" doc:"chromium by default. Each engine is a browser of its own, so pass it on every call."`
	Profile        string     `json:"profile" min:"1" max:"128" doc:"On the first call only: start signed in, with a name from rig_profile."`
	Egress         []string   `json:"egress" single:"true" max:"64" doc:"Hosts to allow before the action, such as example.com or *.example.com."`
	RigID          string     `json:"rig_id" min:"1" max:"64" doc:"Leave out, unless you mean a rig other than this conversation's."`
	ConversationID string     `json:"conversation_id" trim:"true" min:"1" max:"256" doc:"Leave out, unless a result asks for it."`
}

// whereaboutsOf names those that a kind's tool takes.
func whereaboutsOf(kind rig.Kind) []string {
	all := []string{"engine", "profile", "egress", "rig_id", "conversation_id"}
	switch kind {
	case rig.Browser:
		return all
	case rig.Mobile, rig.IOS:
		return all[3:]
	default:
		return all[2:]
	}
}

// splitArguments parts the whereabouts from the action, which it copies
// undecoded. It drops nulls, which some models give for every field of the
// schema that their verb does not take.
func splitArguments(kind rig.Kind, arguments []byte) (where whereabouts, action []byte, err error) {
	arguments = bytes.TrimSpace(bytes.TrimPrefix(arguments, []byte("\uFEFF")))
	if object := jsontext.Value(arguments); object.Kind() != '{' || !object.IsValid() {
		// Decode has the words for it, and takes nothing as an empty object.
		return where, []byte("{}"), rig.Decode(arguments, &struct{}{})
	}
	names, own := whereaboutsOf(kind), []byte("{")
	action = append(make([]byte, 0, len(arguments)+2), '{')
	batch := false
	err = eachMember(arguments, func(name string, value jsontext.Value) error {
		switch word := strings.ToLower(strings.TrimSpace(name)); {
		case value.Kind() == 'n':
		case strings.EqualFold(word, "actions"):
			batch = true
		case slices.Contains(names, word):
			own = appendMember(own, name, value)
		default:
			action = appendMember(action, name, value)
		}
		return nil
	})
	switch {
	case err != nil:
		return where, nil, err
	case batch:
		return where, nil, rig.FieldError("actions", "is not taken by a tool; send one action in each call")
	case len(own) > 1:
		err := rig.Decode(append(own, '}'), &where)
		where.RigID = strings.ToLower(strings.TrimSpace(where.RigID))
		return where, append(action, '}'), err
	}
	return where, append(action, '}'), nil
}
