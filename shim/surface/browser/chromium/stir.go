package chromium

import (
	"context"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

var _ engine.Stirrer = (*browser)(nil)

// Stir implements engine.Stirrer. V8 seeds each new document from a generator
// that lasts as long as its process.
func (b *browser) Stir(context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stirScript = engine.StirScript()
	for _, s := range b.sessions {
		b.stirLocked(s)
	}
	return nil
}

func (b *browser) stirLocked(s *session) {
	if b.stirScript != "" {
		b.send(s.id, "Page.addScriptToEvaluateOnNewDocument", object{"source": b.stirScript})
	}
}
