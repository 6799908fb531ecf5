package rig

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Limits on an environment. Linux refuses a single variable above 128 KiB.
const (
	maxEnvEntries   = 256
	maxEnvNameBytes = 256
	maxArgBytes     = 128<<10 - 1
	maxEnvBytes     = 512 << 10
)

// Env is a set of environment variables.
type Env map[string]string

// DecodeLoose takes numbers and flags as values too, as in {"PORT": 3000}.
func (e *Env) DecodeLoose(value any) error {
	object, ok := value.(map[string]any)
	if !ok {
		return errors.New("must be an object of names and values")
	}
	*e = make(Env, len(object))
	total := 0
	for name, value := range object {
		var text string
		switch value := value.(type) {
		case string:
			text = value
		case bool:
			text = strconv.FormatBool(value)
		case float64:
			if value != float64(int32(value)) {
				return fmt.Errorf("must give %s as a string, so that its digits stay as written", quote(name))
			}
			text = strconv.Itoa(int(value))
		default:
			return fmt.Errorf("must give %s a string", quote(name))
		}
		size := len(name) + len("=") + len(text)
		total += size
		switch {
		case name == "" || len(name) > maxEnvNameBytes || strings.ContainsAny(name, "=\x00"):
			return fmt.Errorf("has %s, which cannot name a variable", quote(name))
		case strings.ContainsRune(text, 0):
			return fmt.Errorf("has a NUL character in %s", quote(name))
		case size > maxArgBytes || total > maxEnvBytes || len(object) > maxEnvEntries:
			return fmt.Errorf("must hold at most %d variables, each under 128 KiB and %d KiB in all", maxEnvEntries, maxEnvBytes>>10)
		}
		(*e)[name] = text
	}
	return nil
}
