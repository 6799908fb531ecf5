package openapi

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/shape"
	"github.com/rigs/rigs/shim/rig"
)

// The schemas that the verb table gives.
const (
	ActionOrBatch  Named = "ActionOrBatch"
	Result         Named = "Result"
	ResultOrBatch  Named = "ResultOrBatch"
	StreamLine     Named = "StreamLine"
	ToolCallResult Named = "ToolCallResult"
)

// plainData is the data of a verb that has only its text to give.
type plainData struct{}

// dataOf gives each form that a verb's data can take.
func dataOf(verb *rig.Verb) []any {
	switch {
	case verb.Kind == rig.Browser:
		// Any verb of a browser may meet a dialog, or lead to another page.
		return append([]any{plainData{}, rig.PageData{}}, verb.Data...)
	case verb.Data == nil:
		return []any{plainData{}}
	}
	return verb.Data
}

func kinds() (all []rig.Kind) {
	for _, word := range schema.Words(reflect.TypeFor[rig.Kind]()) {
		all = append(all, rig.Kind(word))
	}
	return all
}

func (b *builder) addActions() {
	var ofKinds []*jsonschema.Schema
	for _, kind := range kinds() {
		var ofVerbs []*jsonschema.Schema
		for _, verb := range rig.Verbs(kind) {
			ofVerbs = append(ofVerbs, b.add(camel(string(kind), verb.Name, "action"), actionSchema(verb)))
		}
		ofKinds = append(ofKinds, b.add(camel(string(kind), "action"), &jsonschema.Schema{OneOf: ofVerbs}))
	}
	action := b.add("Action", anyOf(ofKinds...))
	batch := b.add("Batch", holding("actions", &jsonschema.Schema{Type: "array", Items: action, MinItems: new(1), MaxItems: new(rig.MaxBatch)}))
	b.add(ActionOrBatch, anyOf(action, batch))
}

func actionSchema(verb *rig.Verb) *jsonschema.Schema {
	action := shape.Request(verb.Args)
	if verb.Kind == rig.Terminal {
		for name := range shape.Request(reflect.TypeFor[rig.ScreenArgs]()).Properties {
			delete(action.Properties, name)
		}
	}
	action.Description, action.Properties["action"] = verb.Doc, enum(verb.Name)
	action.Required = slices.Insert(action.Required, 0, "action")
	action.PropertyOrder = slices.DeleteFunc(slices.Insert(action.PropertyOrder, 0, "action"), func(name string) bool { return action.Properties[name] == nil })
	return action
}

// addResults names one result for each form of data, with the verbs that give it.
func (b *builder) addResults(failedStep any) {
	verbsOf := map[reflect.Type][]string{}
	for _, kind := range kinds() {
		for _, verb := range rig.Verbs(kind) {
			for _, data := range dataOf(verb) {
				verbsOf[reflect.TypeOf(data)] = append(verbsOf[reflect.TypeOf(data)], verb.Name)
			}
		}
	}
	var results []*jsonschema.Schema
	for _, data := range slices.SortedFunc(maps.Keys(verbsOf), func(a, b reflect.Type) int { return cmp.Compare(a.Name(), b.Name()) }) {
		result := shape.Answer(reflect.TypeFor[rig.Result](), b.answer)
		result.Properties["action"] = enum(slices.Compact(slices.Sorted(slices.Values(verbsOf[data])))...)
		result.Properties["data"] = shape.Answer(data, b.answer)
		results = append(results, b.add(camel(strings.TrimSuffix(data.Name(), "Data"), "result"), result))
	}
	result := b.add(Result, anyOf(results...))

	failed := b.answer(reflect.TypeOf(failedStep))
	batch := b.add("BatchResult", holding("results", &jsonschema.Schema{Type: "array", Items: anyOf(result, failed)}))
	b.add(ResultOrBatch, anyOf(result, batch))

	line := shape.Answer(reflect.TypeFor[schema.StreamLine](), func(t reflect.Type) *jsonschema.Schema {
		if t == reflect.TypeFor[*rig.Result]() {
			return result
		}
		return b.answer(t)
	})
	b.add(StreamLine, line)

	b.add(ToolCallResult, anyOf(b.answer(reflect.TypeFor[schema.ToolResult]()), &jsonschema.Schema{
		Type: "object", Description: "The answer of a tool that takes no action.",
		AdditionalProperties: &jsonschema.Schema{}, Not: &jsonschema.Schema{Required: []string{"action"}},
	}))
}

// holding gives an object with one member.
func holding(name string, member *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Required: []string{name}, Properties: map[string]*jsonschema.Schema{name: member}}
}

func camel(parts ...string) (name Named) {
	for word := range strings.SplitSeq(strings.Join(parts, "_"), "_") {
		name += Named(strings.ToUpper(word[:1]) + word[1:])
	}
	return name
}
