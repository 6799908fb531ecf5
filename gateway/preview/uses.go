package preview

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/rigs/rigs/gateway/store"
)

// useInterval keeps a visitor from spending the workspace's rate of actions.
const useInterval = time.Minute

// recentUses holds the links that were used in the current useInterval.
type recentUses struct {
	mu    sync.Mutex
	since time.Time
	links map[string]bool
}

// add reports whether the link is new to them.
func (r *recentUses) add(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) > useInterval {
		r.since, r.links = time.Now(), map[string]bool{}
	}
	known := r.links[id]
	r.links[id] = true
	return !known
}

// noteUse leaves the visitor's address out of the rig's log, which agents read.
func (s *Server) noteUse(ctx context.Context, link store.Preview, peer net.Addr) {
	if !s.uses.add(link.ID) {
		return
	}
	slog.Info("a preview link was used", "rig", link.Rig.ID, "preview", link.ID, "port", link.Port, "peer", peer.String())
	if err := s.rigs.NotePreviewUse(ctx, link); err != nil {
		slog.Warn("log the use of a preview link", "rig", link.Rig.ID, "error", err)
	}
}
