package rig

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	byteUnit = " bytes"
	// maxExactInt is the largest whole number that JSON carries exactly.
	maxExactInt = 1 << 53
	maxEcho     = 64
)

// Validator is an argument struct with rules that span its fields. Decode
// calls it last.
type Validator interface{ Validate() error }

// Loose is a value with several spellings. It gets the value as JSON decodes
// into `any`, and its error says what the value must be.
type Loose interface{ DecodeLoose(value any) error }

// Decode reads a JSON object into the struct that into points to, as models
// and people write it: "12" or 12.0 for 12, "true" for true, null for a field
// left out, names in any letter case, an empty body for {}. It refuses, with an
// *Error that names the field, whatever is unknown or breaks these tags:
//
//	required:"true"   must be present
//	default:"60"      the value when absent
//	min:"1" max:"9"   bounds on a number, or on the length of anything else
//	enum:"a b"        the allowed words, for a string or a list of strings
//	single:"true"     a lone string stands for a list of one
//	trim:"true"       white space around a string, or each of a list, is dropped
func Decode(body []byte, into any) error {
	object, err := parseObject(body)
	if err != nil {
		return err
	}
	return decodeStruct(object, reflect.ValueOf(into).Elem())
}

func parseObject(body []byte) (map[string]any, error) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if len(body) == 0 {
		return map[string]any{}, nil
	}
	if bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff")) {
		return nil, FieldError("body", "is UTF-16; save or send it as UTF-8")
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			if errors.Is(err, jsontext.ErrDuplicateName) {
				return nil, FieldError(clip(syntax.JSONPointer.LastToken()), "is given twice")
			}
			return nil, FieldError("body", "is not valid JSON: %v at byte %d", syntax.Err, syntax.ByteOffset)
		}
		return nil, FieldError("body", "holds a number that is out of range")
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, FieldError("body", "must be a JSON object")
	}
	return object, nil
}

func decodeStruct(object map[string]any, into reflect.Value) error {
	fields := fieldsOf(into.Type())
	values := make([]any, len(fields))
	for key, value := range object {
		i := slices.IndexFunc(fields, func(f field) bool { return sameWord(f.name, key) })
		if i < 0 {
			return unknownField(key, fields)
		}
		if values[i] != nil {
			return FieldError(fields[i].name, "is given twice")
		}
		values[i] = value
	}
	for i, f := range fields {
		value := values[i]
		if value == nil && f.fallback != "" {
			value = f.fallback
		}
		if value == nil {
			if f.required {
				return FieldError(f.name, "is required")
			}
			continue
		}
		if err := f.decode(value, into.FieldByIndex(f.index)); err != nil {
			return within(f.name, err)
		}
	}
	if validator, ok := reflect.TypeAssert[Validator](into.Addr()); ok {
		return validator.Validate()
	}
	return nil
}

func unknownField(key string, fields []field) error {
	if len(fields) == 0 {
		return FieldError(clip(key), "is not a known field; none are taken here")
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return FieldError(clip(key), "is not a known field; the fields are %s", strings.Join(names, ", "))
}

// decode stores one value. Its errors have an empty or relative Field, which
// each caller extends through within.
func (f field) decode(value any, into reflect.Value) error {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if loose, ok := reflect.TypeAssert[Loose](into.Addr()); ok {
		if err := loose.DecodeLoose(value); err != nil {
			return FieldError("", "%v", err)
		}
		return nil
	}
	switch into.Kind() {
	case reflect.String:
		return f.decodeString(value, into)
	case reflect.Bool:
		return decodeBool(value, into)
	case reflect.Int, reflect.Int64, reflect.Float64:
		return f.decodeNumber(value, into)
	case reflect.Slice:
		if into.Type().Elem().Kind() == reflect.Uint8 {
			return f.decodeBytes(value, into)
		}
		return f.decodeList(value, into)
	default:
		object, ok := value.(map[string]any)
		if !ok {
			return FieldError("", "must be an object")
		}
		if into.Kind() == reflect.Map {
			return f.decodeMap(object, into)
		}
		return decodeStruct(object, into)
	}
}

func (f field) decodeString(value any, into reflect.Value) error {
	text, ok := value.(string)
	if !ok {
		return FieldError("", "must be a string")
	}
	if f.trim {
		text = strings.TrimSpace(text)
	}
	if len(f.enum) > 0 {
		i := slices.IndexFunc(f.enum, func(word string) bool { return sameWord(word, text) })
		if i < 0 {
			return FieldError("", "must be one of %s, not %s", strings.Join(f.enum, ", "), quote(text))
		}
		text = f.enum[i]
	}
	if text == "" && f.min != nil {
		return FieldError("", "must not be empty")
	}
	into.SetString(text)
	return f.checkRange(float64(len(text)), byteUnit)
}

func decodeBool(value any, into reflect.Value) error {
	word, _ := value.(string)
	yes := value == true || sameWord("true", word)
	if !yes && value != false && !sameWord("false", word) {
		return FieldError("", "must be true or false")
	}
	into.SetBool(yes)
	return nil
}

// number reads 12, 12.0 or "12".
func number(value any) (float64, bool) {
	n, ok := value.(float64)
	if text, isText := value.(string); isText {
		ok = json.Unmarshal([]byte(text), &n) == nil && !sameWord("null", text)
	}
	return n, ok
}

func (f field) decodeNumber(value any, into reflect.Value) error {
	n, ok := number(value)
	switch {
	case !ok:
		return FieldError("", "must be a number")
	case math.Abs(n) > maxExactInt:
		return FieldError("", "is out of range")
	case into.CanFloat():
		into.SetFloat(n)
	case n != math.Trunc(n):
		return FieldError("", "must be a whole number")
	default:
		into.SetInt(int64(n))
	}
	return f.checkRange(n, "")
}

func (f field) decodeBytes(value any, into reflect.Value) error {
	text, ok := value.(string)
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n "))
	if !ok || err != nil {
		return FieldError("", "must be a base64 string")
	}
	into.SetBytes(data)
	return f.checkRange(float64(len(data)), byteUnit)
}

func (f field) decodeList(value any, into reflect.Value) error {
	if text, ok := value.(string); ok && f.single {
		value = []any{text}
	}
	list, ok := value.([]any)
	if !ok {
		return FieldError("", "must be a list")
	}
	if err := f.checkRange(float64(len(list)), " items"); err != nil {
		return err
	}
	into.Set(reflect.MakeSlice(into.Type(), len(list), len(list)))
	for i, item := range list {
		if err := (field{enum: f.enum, trim: f.trim}).decode(item, into.Index(i)); err != nil {
			return within(fmt.Sprintf("[%d]", i), err)
		}
	}
	return nil
}

func (f field) decodeMap(object map[string]any, into reflect.Value) error {
	if err := f.checkRange(float64(len(object)), " entries"); err != nil {
		return err
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(object)))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		item := reflect.New(into.Type().Elem()).Elem()
		if err := (field{}).decode(object[key], item); err != nil {
			return within(clip(key), err)
		}
		into.SetMapIndex(reflect.ValueOf(key).Convert(into.Type().Key()), item)
	}
	return nil
}

// within puts parent in front of the field that err names.
func within(parent string, err error) error {
	inner := *AsError(err, Invalid)
	if inner.Field != "" && inner.Field[0] != '[' {
		parent += "."
	}
	inner.Field, inner.Detail = parent+inner.Field, parent+inner.Detail
	return &inner
}

func sameWord(word, typed string) bool { return strings.EqualFold(word, strings.TrimSpace(typed)) }

// clip bounds the caller's text before an error repeats it.
func clip(text string) string {
	switch {
	case text == "":
		return `""`
	case len(text) > maxEcho:
		return strings.ToValidUTF8(text[:maxEcho], "") + "…"
	}
	return text
}

func quote(text string) string { return fmt.Sprintf("%.*q", maxEcho, text) }
