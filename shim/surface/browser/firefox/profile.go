package firefox

import (
	"context"
	"strings"

	storage "github.com/rigs/rigs/shim/profile"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

var _ engine.Keeper = (*browser)(nil)

// Cookies implements engine.Keeper. BiDi's own list does not say which are partitioned.
func (b *browser) Cookies(ctx context.Context) ([]storage.Cookie, error) {
	var state storage.State
	err := b.call(ctx, "rigs:browser.cookies", params{}, &state)
	return state.Cookies, err
}

// SetCookies implements engine.Keeper.
func (b *browser) SetCookies(ctx context.Context, cookies []storage.Cookie) error {
	for _, c := range cookies {
		cookie := params{
			"name": c.Name, "value": params{"type": "string", "value": c.Value}, "domain": c.Domain, "path": c.Path,
			"httpOnly": c.HTTPOnly, "secure": c.Secure, "sameSite": strings.ToLower(c.SameSite),
		}
		if c.Expires != storage.Session {
			cookie["expiry"] = int64(c.Expires)
		}
		if err := b.call(ctx, "storage.setCookie", params{"cookie": cookie}, nil); err != nil {
			return err
		}
	}
	return nil
}

// RunInOrigin implements engine.Keeper.
func (b *browser) RunInOrigin(ctx context.Context, origin, script string) (string, error) {
	var reply struct {
		Answer string `json:"answer"`
	}
	err := b.call(ctx, "rigs:browser.runInOrigin", params{"origin": origin, "script": script}, &reply)
	return reply.Answer, err
}

func (b *browser) DropWorkers(ctx context.Context) error {
	return b.call(ctx, "rigs:browser.dropWorkers", params{}, nil)
}
