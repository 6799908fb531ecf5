package devdomain

import (
	"slices"
	"sync"
	"time"
)

const keptMisses = 16

// Miss is a connection or request that did not reach the terminal.
type Miss struct {
	// Address and Reason may hold a page's or a guest's text.
	Address, Reason string
	// Outside marks a name that is no dev domain, and so was left to the allowlist.
	Outside bool
}

type datedMiss struct {
	Miss
	at time.Time
}

// missLog keeps the latest time of each recent Miss, oldest first.
type missLog struct {
	mu      sync.Mutex
	entries []datedMiss
}

func (l *missLog) add(miss Miss) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = slices.DeleteFunc(l.entries, func(old datedMiss) bool { return old.Miss == miss })
	l.entries = append(l.entries[max(0, len(l.entries)+1-keptMisses):], datedMiss{miss, time.Now()})
}

// Missed lists what failed from a time on, newest first.
func (s *Sites) Missed(since time.Time) []Miss {
	s.misses.mu.Lock()
	defer s.misses.mu.Unlock()
	var misses []Miss
	for _, entry := range slices.Backward(s.misses.entries) {
		if !entry.at.Before(since) {
			misses = append(misses, entry.Miss)
		}
	}
	return misses
}
