package firefox

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// maxLogDepth is how far into a logged object its line goes.
const maxLogDepth = 3

// line words an entry. Firefox's own text gives only the size of an object or an array.
func (entry logEntry) line() string {
	var parts []string
	for _, arg := range entry.Args {
		if arg.Type == "error" {
			return entry.Text // only that has its message
		}
		text, err := arg.text()
		if err != nil {
			text = arg.preview(maxLogDepth)
		}
		parts = append(parts, text)
	}
	return cmp.Or(strings.Join(parts, " "), entry.Text)
}

func (v value) preview(depth int) string {
	var parts []string
	var items []value
	var fields [][2]jsontext.Value
	switch {
	case v.Type == "array" && depth > 0 && engine.Unmarshal(v.Value, &items) == nil:
		for _, item := range items {
			parts = append(parts, item.preview(depth-1))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case v.Type == "object" && depth > 0 && engine.Unmarshal(v.Value, &fields) == nil:
		for _, field := range fields {
			var item value
			if engine.Unmarshal(field[1], &item) == nil {
				parts = append(parts, string(field[0])+": "+item.preview(depth-1))
			}
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case len(v.Value) > 0 && v.Value.Kind() != '[' && v.Value.Kind() != '{':
		return string(v.Value)
	}
	return v.Type
}
