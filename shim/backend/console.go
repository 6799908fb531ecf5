package backend

import (
	"bytes"
	"strings"
	"sync"
	"unicode"
)

const (
	consoleBytes = 4096
	summaryBytes = 400
)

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

// Contains reports whether text was printed lately.
func (c *Console) Contains(text string) bool {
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
