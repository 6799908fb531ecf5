package pace

import (
	"context"
	"sync"
)

// Monitor is a mutex whose users can wait for what it guards to change. Unlike
// with sync.Cond, a wait can be cancelled.
type Monitor struct {
	sync.Mutex
	changed chan struct{}
}

// Change runs do under the lock, and wakes those who wait.
func (m *Monitor) Change(do func()) {
	m.Lock()
	defer m.Unlock()
	do()
	m.WakeLocked()
}

// WakeLocked has those who wait look again.
func (m *Monitor) WakeLocked() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Await waits until ready, which runs under the lock, is true. It gives false if
// ctx ends or gone is closed first.
func (m *Monitor) Await(ctx context.Context, gone <-chan struct{}, ready func() bool) bool {
	for {
		m.Lock()
		if ready() {
			m.Unlock()
			return true
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		case <-gone:
			return false
		}
	}
}
