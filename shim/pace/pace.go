// Package pace has a goroutine wait for a while, or wake another.
package pace

import (
	"context"
	"time"
)

// Sleep gives the context's cause if that ends first.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Signal never waits, since one pending signal is as good as many.
func Signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
