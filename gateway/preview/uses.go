package preview

import (
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/rigs/rigs/gateway/store"
)

const useInterval = time.Minute

// useLog writes a line for each link in each useInterval that it is used. Rows
// in the rig's log would let a visitor spend the workspace's rate of actions.
type useLog struct {
	mu     sync.Mutex
	since  time.Time
	logged map[string]bool
}

func (l *useLog) note(link store.Preview, peer net.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > useInterval {
		l.since, l.logged = time.Now(), map[string]bool{}
	}
	if !l.logged[link.ID] {
		l.logged[link.ID] = true
		slog.Info("a preview link was used", "rig", link.Rig.ID, "preview", link.ID, "port", link.Port, "peer", peer.String())
	}
}
