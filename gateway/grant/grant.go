// Package grant decides what a rig's allowlist starts as, and who may change
// it how. People may grant anything, and agents what their workspace lists as
// grantable.
package grant

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rigs/rigs/egressdns/allowlist"
	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

// Canonical checks entries and gives each once, in its canonical spelling.
func Canonical(field string, entries []string) ([]string, error) {
	canonical := make([]string, len(entries))
	for i, text := range entries {
		entry, err := allowlist.ParseEntry(text)
		if err != nil {
			return nil, rig.FieldError(fmt.Sprintf("%s[%d]", field, i), "is refused: %v", err)
		}
		canonical[i] = entry.String()
	}
	return distinct(canonical), nil
}

func distinct(entries []string) []string {
	seen := make(map[string]bool, len(entries))
	return slices.DeleteFunc(entries, func(entry string) bool {
		repeated := seen[entry]
		seen[entry] = true
		return repeated
	})
}

// Replace gives the next revision of an allowlist, holding only what is asked.
func Replace(caller auth.Caller, current store.Egress, asked schema.Egress) (store.Egress, error) {
	if asked.Allow == nil {
		return store.Egress{}, rig.FieldError("allow", "is required; send [] to allow nothing")
	}
	return change(caller, current, store.Egress{}, asked, "")
}

// Extend gives the next revision of an allowlist, with what an open asks added.
func Extend(caller auth.Caller, current store.Egress, asked schema.Egress) (store.Egress, error) {
	return change(caller, current, current, asked, "egress.")
}

// Same reports whether two allowlists differ in revision at most.
func Same(a, b store.Egress) bool {
	return slices.Equal(a.Allow, b.Allow) && maps.Equal(a.Deny, b.Deny)
}

// Holds reports whether an allowlist's entries cover another already.
func Holds(current store.Egress, entry string) bool { return coverage(current.Allow...)(entry) }

// Inherit gives a saved allowlist less the entries that the caller could not add to
// the usual one now, and names those.
func Inherit(caller auth.Caller, saved, usual store.Egress) (kept store.Egress, withheld []string) {
	open := coverage(usual.Allow...)
	grantable := coverage(caller.Settings.EgressGrantable...)
	kept = store.Egress{Revision: usual.Revision, Deny: saved.Deny}
	for _, entry := range saved.Allow {
		if caller.Kind != schema.Agent || open(entry) || grantable(entry) {
			kept.Allow = append(kept.Allow, entry)
		} else {
			withheld = append(withheld, entry)
		}
	}
	return kept, withheld
}

// Follow gives the next revision of a fork's allowlist, once that of its ancestor has
// gone from was to is. It loses what that lost, and gains no host.
func Follow(fork, was, is store.Egress) store.Egress {
	had, still := coverage(was.Allow...), coverage(is.Allow...)
	next := store.Egress{Revision: fork.Revision + 1, Deny: map[string]string{}}
	next.Allow = slices.DeleteFunc(slices.Clone(fork.Allow), func(entry string) bool { return had(entry) && !still(entry) })
	// A wildcard that was narrowed leaves what the ancestor kept of it.
	before, after := coverage(fork.Allow...), coverage(next.Allow...)
	for _, entry := range is.Allow {
		if before(entry) && !after(entry) {
			next.Allow = append(next.Allow, entry)
		}
	}
	maps.Copy(next.Deny, fork.Deny)
	for entry, owner := range is.Deny {
		if _, old := was.Deny[entry]; !old {
			next.Deny[entry] = owner
		}
	}
	// A list that is too long would never come into force, so a full one allows less.
	next.Allow = next.Allow[:max(0, min(len(next.Allow), allowlist.MaxEntries-len(next.Deny)))]
	if len(next.Deny) > allowlist.MaxEntries {
		next.Deny = maps.Clone(is.Deny)
	}
	return next
}

func change(caller auth.Caller, current, kept store.Egress, asked schema.Egress, fieldPrefix string) (store.Egress, error) {
	allow, err := Canonical(fieldPrefix+"allow", asked.Allow)
	if err != nil {
		return store.Egress{}, err
	}
	deny, err := Canonical(fieldPrefix+"deny", asked.Deny)
	if err != nil {
		return store.Egress{}, err
	}
	next := store.Egress{Revision: current.Revision + 1, Allow: distinct(slices.Concat(kept.Allow, allow)), Deny: map[string]string{}}
	maps.Copy(next.Deny, kept.Deny)
	for _, entry := range deny {
		// An agent does not come to own an entry by repeating it.
		next.Deny[entry] = caller.ID
		if owner, set := current.Deny[entry]; set && caller.Kind == schema.Agent {
			next.Deny[entry] = owner
		}
	}
	if count := len(next.Allow) + len(next.Deny); count > allowlist.MaxEntries {
		return store.Egress{}, rig.FieldError(fieldPrefix+"allow", "would make %d entries with the rest, and the limit is %d; a wildcard such as *.example.com covers many hosts",
			count, allowlist.MaxEntries)
	}
	if caller.Kind == schema.Agent {
		err = checkAgent(caller, current, next, fieldPrefix)
	}
	return next, err
}

const remedy = "a person can, or an admin can add it to the setting egress_grantable"

func checkAgent(caller auth.Caller, current, next store.Egress, fieldPrefix string) error {
	grantable, held := coverage(caller.Settings.EgressGrantable...), coverage(current.Allow...)
	for _, entry := range next.Allow {
		if !held(entry) && !grantable(entry) {
			return auth.Forbid(fieldPrefix+"allow", "has %q, which an agent cannot grant; %s", entry, remedy)
		}
	}
	for entry, owner := range current.Deny {
		if _, kept := next.Deny[entry]; kept || owner == caller.ID {
			continue
		}
		for _, opened := range openedByLifting(entry, next.Allow) {
			if !grantable(opened) {
				return auth.Forbid(fieldPrefix+"deny", "leaves out %q, which someone else set and an agent cannot lift; %s", entry, remedy)
			}
		}
	}
	return nil
}

// openedByLifting spells a deny entry as allow entries. With no port it closes
// every port, where an allow entry opens only two.
func openedByLifting(deny string, allow []string) []string {
	opened := []string{deny}
	if strings.Contains(deny, ":") {
		return opened
	}
	for _, entry := range allow {
		if _, port, ok := strings.Cut(entry, ":"); ok {
			if denied := deny + ":" + port; coverage(entry)(denied) || coverage(denied)(entry) {
				opened = append(opened, denied)
			}
		}
	}
	return opened
}

// coverage gives a test for whether entries allow all that another entry would.
func coverage(entries ...string) func(entry string) bool {
	list, listErr := allowlist.Parse(entries, nil)
	return func(text string) bool {
		entry, err := allowlist.ParseEntry(text)
		return listErr == nil && err == nil && list.Covers(entry)
	}
}
