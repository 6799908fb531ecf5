package guest

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/rigs/rigs/shim/wire"
)

// ListenersMethod lists the lowest MaxListeners TCP ports that a relay can reach.
const ListenersMethod wire.Method[wire.None, []Listener] = "listeners"

const (
	// MaxListeners bounds the answer of ListenersMethod.
	MaxListeners    = 256
	maxProcessBytes = 32
)

// Listener is a TCP port that takes connections.
type Listener struct {
	Port uint16
	// Process is empty if its name cannot be read.
	Process string
}

// Listeners gives the guest's ports in order, each once, without the agent's.
func (c *Client) Listeners(ctx context.Context) ([]Listener, error) {
	told, err := call(ctx, c, ListenersMethod, wire.None{}, flow{})
	if err != nil {
		return nil, err
	}
	if len(told) > MaxListeners {
		return nil, errMisbehaved("too many ports")
	}
	for i := range told {
		told[i].Process = strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return '?'
			}
			return r
		}, shorten(told[i].Process, maxProcessBytes))
	}
	return Distinct(told), nil
}

// Distinct sorts listeners, and keeps the first on each port that a user may reach.
func Distinct(listeners []Listener) []Listener {
	listeners = slices.DeleteFunc(listeners, func(l Listener) bool { return l.Port == 0 || l.Port == Port })
	slices.SortStableFunc(listeners, func(a, b Listener) int { return cmp.Compare(a.Port, b.Port) })
	return slices.CompactFunc(listeners, func(a, b Listener) bool { return a.Port == b.Port })
}
