package egressdns

import (
	"strings"
	"sync"
	"time"
)

const (
	maxDenials          = 128
	maxDeniedNameLength = 253
)

const (
	reasonUnlisted   = "the name is not on the allowlist"
	reasonPort       = "the port is not on the allowlist"
	reasonRevoked    = "removed from the allowlist while connected"
	reasonSecrets    = "the host's secrets changed while connected"
	reasonRawAddress = "addresses cannot be reached directly; connect by name"
	reasonNotTCP     = "only TCP can leave"
	reasonTooMany    = "too many open connections"
)

// Denial is something that a gate refused, one or more times.
type Denial struct {
	Name   string    `json:"name"`           // a host name or an address, in printable ASCII
	Port   uint16    `json:"port,omitempty"` // 0 for a DNS look-up
	Reason string    `json:"reason"`
	Count  int       `json:"count"`
	At     time.Time `json:"at"` // the latest time
}

// refusal is an error that is a decision rather than a failure. Its reason is
// shown to the guest.
type refusal struct {
	name   string // what the guest asked for, if not the name that it dialled
	reason string
}

func (r *refusal) Error() string { return r.reason }

type denialLog struct {
	mu      sync.Mutex
	entries *lru[Denial, *Denial] // keyed without Count and At
}

func newDenialLog() *denialLog {
	return &denialLog{entries: newLRU[Denial, *Denial](maxDenials)}
}

func (l *denialLog) record(name string, port uint16, reason string) {
	key := Denial{Name: printable(name), Port: port, Reason: reason}
	l.mu.Lock()
	defer l.mu.Unlock()
	denial, ok := l.entries.get(key)
	if !ok {
		denial = new(key)
		l.entries.add(key, denial)
	}
	denial.Count++
	denial.At = time.Now()
}

func (l *denialLog) recent() []Denial {
	l.mu.Lock()
	defer l.mu.Unlock()
	denials := []Denial{}
	for denial := range l.entries.newestFirst() {
		denials = append(denials, *denial)
	}
	return denials
}

// printable returns a copy, which does not keep a whole request in memory.
func printable(name string) string {
	return strings.Clone(strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return '?'
		}
		return r
	}, name[:min(len(name), maxDeniedNameLength)]))
}
