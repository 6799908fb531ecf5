package client

import (
	"reflect"
	"strings"

	"github.com/rigs/rigs/shim/rig"
)

// arguments spells a verb's struct as a gateway reads it, with no zero in place
// of a default. It reports false for anything else.
func arguments(args any) (map[string]any, bool) {
	value := reflect.Indirect(reflect.ValueOf(args))
	if value.Kind() != reflect.Struct || value.Type().PkgPath() != reflect.TypeFor[rig.Verb]().PkgPath() {
		return nil, false
	}
	given := map[string]any{}
	for _, field := range reflect.VisibleFields(value.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		member := value.FieldByIndex(field.Index)
		if name == "" || name == "-" || member.IsZero() && field.Tag.Get("required") != "true" {
			continue
		}
		given[name] = member.Interface()
		if member = reflect.Indirect(member); member.IsValid() {
			if r, ok := reflect.TypeAssert[rig.Region](member); ok {
				given[name] = []float64{r.From.X, r.From.Y, r.To.X, r.To.Y}
			}
		}
	}
	return given, true
}
