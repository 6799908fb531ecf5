package rig

import (
	"net/url"
	"reflect"
	"strings"
)

// Redactor decides what the audit log keeps of an action's arguments.
type Redactor struct {
	// Conceal gives what stands in for text that must not be stored.
	Conceal func(text []byte) any
	// KeepCommands stores commands whole.
	KeepCommands bool
}

// summarizer is an argument struct that adds facts to its audit row.
type summarizer interface{ summarize(row map[string]any) }

// Audit gives the arguments as the log may keep them. Numbers, flags and enum
// words are kept. Other text is concealed unless its field is tagged:
//
//	log:"plain"     kept
//	log:"url"       kept without credentials, query and fragment
//	log:"command"   kept if KeepCommands is set
//
// A map keeps its keys, and its values follow the tag.
func (r Redactor) Audit(args any) map[string]any {
	value := reflect.ValueOf(args).Elem()
	row := map[string]any{}
	for _, f := range fieldsOf(value.Type()) {
		if arg := value.FieldByIndex(f.index); !arg.IsZero() {
			row[f.name] = r.redact(f, reflect.Indirect(arg).Interface())
		}
	}
	if s, ok := args.(summarizer); ok {
		s.summarize(row)
	}
	return row
}

func (r Redactor) redact(f field, value any) any {
	if f.log == "plain" || len(f.enum) > 0 || f.log == "command" && r.KeepCommands {
		return value
	}
	switch value := value.(type) {
	case string:
		if f.log == "url" {
			if parsed, err := url.Parse(value); err == nil && parsed.Host != "" {
				return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
			}
		}
		return r.Conceal([]byte(value))
	case []byte:
		return r.Conceal(value)
	case []string:
		return r.Conceal([]byte(strings.Join(value, "\x00")))
	case Env:
		concealed := make(map[string]any, len(value))
		for name, text := range value {
			concealed[name] = r.Conceal([]byte(text))
		}
		return concealed
	}
	return value
}
