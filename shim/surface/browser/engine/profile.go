package engine

import (
	"context"

	"github.com/rigs/rigs/shim/profile"
)

// Keeper is a Browser that can read and write what sites keep in it, leaving out
// what is partitioned by another site. It makes no request and reports no event.
type Keeper interface {
	Cookies(ctx context.Context) ([]profile.Cookie, error)
	SetCookies(ctx context.Context, cookies []profile.Cookie) error
	// RunInOrigin awaits an expression that gives a string, where it has the origin's
	// localStorage, indexedDB and location.origin.
	RunInOrigin(ctx context.Context, origin, script string) (string, error)
}
