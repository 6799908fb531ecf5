package allowlist

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// MaxEntries bounds a list's allow and deny entries together.
const MaxEntries = 1024

// everyPort is what a deny entry with no port refuses.
const everyPort = 0

// List is an immutable set of allow and deny entries. An allow entry with no
// port opens 80 and 443; a deny entry with no port closes every port. Deny
// wins. The zero List allows nothing.
type List struct {
	allowed   map[scope][]uint16
	denied    map[Entry]bool
	partially map[Entry]bool // wildcards that have a denied name somewhere below
}

// Parse builds a list from entries in the syntax of ParseEntry.
func Parse(allow, deny []string) (List, error) {
	if count := len(allow) + len(deny); count > MaxEntries {
		return List{}, fmt.Errorf("egress list has %d entries, more than the limit of %d; a wildcard such as *.example.com covers many hosts", count, MaxEntries)
	}
	list := List{allowed: map[scope][]uint16{}, denied: map[Entry]bool{}, partially: map[Entry]bool{}}
	for _, text := range allow {
		entry, err := ParseEntry(text)
		if err != nil {
			return List{}, fmt.Errorf("allow: %w", err)
		}
		list.allowed[entry.scope] = append(list.allowed[entry.scope], entry.ports()...)
	}
	for _, text := range deny {
		entry, err := ParseEntry(text)
		if err != nil {
			return List{}, fmt.Errorf("deny: %w", err)
		}
		list.denied[entry] = true
		for wider := range entry.scope.widening() {
			list.partially[Entry{wider, entry.port}] = true
		}
	}
	for s, ports := range list.allowed {
		slices.Sort(ports)
		list.allowed[s] = slices.Compact(ports)
	}
	return list, nil
}

// AllowsName reports whether name may be reached on at least one port.
func (l List) AllowsName(name string) bool {
	name, err := CanonicalName(name)
	if err != nil {
		return false
	}
	host := scope{name: name}
	if l.denies(host, everyPort) {
		return false
	}
	for wider := range host.widening() {
		for _, port := range l.allowed[wider] {
			if !l.denies(host, port) {
				return true
			}
		}
	}
	return false
}

// Allows reports whether name may be reached on port.
func (l List) Allows(name string, port uint16) bool {
	name, err := CanonicalName(name)
	return err == nil && l.allows(scope{name: name}, port)
}

// Covers reports whether the list already allows all that entry would.
func (l List) Covers(entry Entry) bool {
	for _, port := range entry.ports() {
		if !l.allows(entry.scope, port) || l.partially[Entry{entry.scope, port}] || l.partially[Entry{entry.scope, everyPort}] {
			return false
		}
	}
	return true
}

// Overlaps reports whether both lists allow some name on the same port. A
// wildcard counts even if the other list denies some of its names.
func (l List) Overlaps(other List) bool { return l.hasEntryIn(other) || other.hasEntryIn(l) }

func (l List) hasEntryIn(other List) bool {
	for s, ports := range l.allowed {
		if slices.ContainsFunc(ports, func(port uint16) bool { return l.allows(s, port) && other.allows(s, port) }) {
			return true
		}
	}
	return false
}

func (l List) allows(s scope, port uint16) bool {
	for wider := range s.widening() {
		if _, found := slices.BinarySearch(l.allowed[wider], port); found {
			return !l.denies(s, port)
		}
	}
	return false
}

func (l List) denies(s scope, port uint16) bool {
	for wider := range s.widening() {
		if l.denied[Entry{wider, port}] || l.denied[Entry{wider, everyPort}] {
			return true
		}
	}
	return false
}

// ports returns the ports that e opens as an allow entry.
func (e Entry) ports() []uint16 {
	if e.port == 0 {
		return []uint16{80, 443}
	}
	return []uint16{e.port}
}

// widening yields s and then every wildcard that contains it, ending with `*`.
func (s scope) widening() iter.Seq[scope] {
	return func(yield func(scope) bool) {
		for current := s; yield(current) && current.name != ""; {
			_, parent, _ := strings.Cut(current.name, ".")
			current = scope{name: parent, wildcard: true}
		}
	}
}
