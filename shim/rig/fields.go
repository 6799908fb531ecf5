package rig

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// field is one argument, as its struct tags declare it.
type field struct {
	name     string
	index    []int
	required bool
	fallback string
	min, max *float64
	enum     []string
	single   bool
	trim     bool
	log      string
}

var fieldCache sync.Map // reflect.Type → []field

// fieldsOf lists a struct's arguments, those of embedded structs included.
func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for _, sf := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(sf.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		fields = append(fields, field{
			name:     name,
			index:    sf.Index,
			required: sf.Tag.Get("required") == "true",
			fallback: sf.Tag.Get("default"),
			min:      bound(sf.Tag.Get("min")),
			max:      bound(sf.Tag.Get("max")),
			enum:     strings.Fields(sf.Tag.Get("enum")),
			single:   sf.Tag.Get("single") == "true",
			trim:     sf.Tag.Get("trim") == "true",
			log:      sf.Tag.Get("log"),
		})
	}
	fieldCache.Store(t, fields)
	return fields
}

func bound(tag string) *float64 {
	n, err := strconv.ParseFloat(tag, 64)
	if err != nil {
		return nil
	}
	return &n
}

// checkRange holds a number, or a length counted in unit, to the field's bounds.
func (f field) checkRange(n float64, unit string) error {
	plain := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	switch {
	case f.min != nil && n < *f.min:
		return FieldError("", "must be at least %s%s", plain(*f.min), unit)
	case f.max != nil && n > *f.max:
		err := FieldError("", "must be at most %s%s", plain(*f.max), unit)
		if unit == byteUnit {
			err.Code = TooLarge
		}
		return err
	}
	return nil
}
