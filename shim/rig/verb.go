package rig

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// MaxBatch is the most actions that one request may carry.
const MaxBatch = 100

// Verb is the one declaration of an action. Parsing and the audit log derive
// from it and from the tags of its argument struct (see Decode and Audit).
type Verb struct {
	Name string
	Kind Kind
	// Observation marks a verb that changes nothing.
	Observation bool
	Doc         string
	Args        reflect.Type
	// Data has the forms that a result's data takes, if the verb has its own.
	Data []any
}

func mutation[Args any](kind Kind, name, doc string) *Verb {
	return &Verb{Name: name, Kind: kind, Doc: doc, Args: reflect.TypeFor[Args]()}
}

func observation[Args any](kind Kind, name, doc string) *Verb {
	verb := mutation[Args](kind, name, doc)
	verb.Observation = true
	return verb
}

func (v *Verb) gives(forms ...any) *Verb {
	v.Data = forms
	return v
}

var verbsByKind = map[Kind][]*Verb{
	Terminal: withCommon(Terminal, terminalVerbs),
	Browser:  withCommon(Browser, browserVerbs),
	Desktop:  withCommon(Desktop, desktopVerbs),
	Mobile:   withTouch(Mobile, androidVerbs),
	IOS:      withTouch(IOS, iosVerbs),
}

// Verbs lists the verbs of a kind.
func Verbs(kind Kind) []*Verb { return verbsByKind[kind] }

// FindVerb looks a verb up, ignoring letter case and surrounding spaces.
func FindVerb(kind Kind, name string) (*Verb, error) {
	verbs := Verbs(kind)
	if i := slices.IndexFunc(verbs, func(v *Verb) bool { return sameWord(v.Name, name) }); i >= 0 {
		return verbs[i], nil
	}
	names := make([]string, len(verbs))
	for i, verb := range verbs {
		names[i] = verb.Name
	}
	return nil, FieldError("action", "%s is not a %s verb; use one of %s", quote(name), kind, strings.Join(names, ", "))
}

// NewArgs gives a pointer to an empty argument struct.
func (v *Verb) NewArgs() any { return reflect.New(v.Args).Interface() }

// Action is a verb with checked arguments.
type Action struct {
	Verb *Verb
	// Args points to the verb's argument struct.
	Args any
}

// ParseActions reads `{action, …arguments}` or the batch `{actions: […]}`.
// A batch is refused whole if any step is malformed. Errors are *Error.
func ParseActions(kind Kind, body []byte) (actions []Action, batch bool, err error) {
	object, err := parseObject(body)
	if err != nil {
		return nil, false, err
	}
	steps, batch := take(object, "actions")
	if !batch {
		action, err := parseAction(kind, object)
		if err != nil {
			return nil, false, err
		}
		return []Action{action}, false, nil
	}
	for name := range object {
		return nil, true, FieldError(clip(name), "cannot stand beside actions; put it inside a step")
	}
	list, _ := steps.([]any)
	if len(list) == 0 || len(list) > MaxBatch {
		return nil, true, FieldError("actions", "must be a list of 1 to %d actions", MaxBatch)
	}
	for i, step := range list {
		path := fmt.Sprintf("actions[%d]", i)
		fields, ok := step.(map[string]any)
		if !ok {
			return nil, true, FieldError(path, "must be an object")
		}
		action, err := parseAction(kind, fields)
		if err != nil {
			return nil, true, within(path, err)
		}
		actions = append(actions, action)
	}
	return actions, true, nil
}

func parseAction(kind Kind, object map[string]any) (Action, error) {
	value, _ := take(object, "action")
	name, ok := value.(string)
	if !ok {
		return Action{}, FieldError("action", "is required, as the name of a verb")
	}
	verb, err := FindVerb(kind, name)
	if err != nil {
		return Action{}, err
	}
	args := verb.NewArgs()
	if err := decodeStruct(object, reflect.ValueOf(args).Elem()); err != nil {
		return Action{}, err
	}
	return Action{Verb: verb, Args: args}, checkScreen(kind, args)
}

// take removes a field from an object, whatever its letter case.
func take(object map[string]any, name string) (any, bool) {
	for key, value := range object {
		if sameWord(name, key) {
			delete(object, key)
			return value, value != nil
		}
	}
	return nil, false
}
