package backend

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/rigs/rigs/shim/guest"
)

const (
	consoleBytes = 4096
	summaryBytes = 400
	probePoll    = 5 * time.Millisecond
)

// LastWords is how long a failing machine gets to exit and say why.
const LastWords = time.Second

// Console keeps the end of what a machine printed, to explain its death.
type Console struct {
	mu   sync.Mutex
	tail []byte
}

// Write implements io.Writer.
func (c *Console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tail = append(c.tail, p...)
	if extra := len(c.tail) - consoleBytes; extra > 0 {
		c.tail = c.tail[:copy(c.tail, c.tail[extra:])]
	}
	return len(p), nil
}

// AwaitProbe waits for a probe on m, whose console this is, to pass. It reports
// hung if limit runs out first, and gives m's error if it stops.
func (c *Console) AwaitProbe(ctx context.Context, m Machine, limit time.Duration) (hung bool, err error) {
	for deadline := time.After(limit); !c.contains(guest.ProbeMarker); {
		select {
		case <-time.After(probePoll):
		case <-deadline:
			return true, nil
		case <-m.Done():
			return false, m.Err()
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
	return false, nil
}

func (c *Console) contains(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return bytes.Contains(c.tail, []byte(text))
}

// Summary gives the last words as one printable line.
func (c *Console) Summary() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := strings.ToValidUTF8(string(c.tail[max(0, len(c.tail)-summaryBytes):]), "")
	return strings.Join(strings.FieldsFunc(last, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
