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

// MergeStorage implements engine.Keeper.
func (b *browser) MergeStorage(ctx context.Context, origin storage.Origin) ([]storage.Item, error) {
	var merged storage.Origin
	err := b.call(ctx, "rigs:browser.mergeStorage", params{"origin": origin.Origin, "items": origin.LocalStorage}, &merged)
	return merged.LocalStorage, err
}

func (b *browser) DropWorkers(ctx context.Context) error {
	return b.call(ctx, "rigs:browser.dropWorkers", params{}, nil)
}
