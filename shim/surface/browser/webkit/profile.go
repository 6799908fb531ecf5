package webkit

import (
	"context"

	"github.com/rigs/rigs/shim/profile"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

var _ engine.Keeper = (*browser)(nil)

func (b *browser) Cookies(ctx context.Context) (cookies []profile.Cookie, err error) {
	err = b.call(ctx, "cookies", nil, &cookies)
	return cookies, err
}

func (b *browser) SetCookies(ctx context.Context, cookies []profile.Cookie) error {
	return b.call(ctx, "setCookies", params{"cookies": cookies}, nil)
}

func (b *browser) MergeStorage(ctx context.Context, origin profile.Origin) (items []profile.Item, err error) {
	var answer string
	script, err := engine.MergeScript(origin)
	if err == nil {
		err = b.call(ctx, "runInOrigin", params{"origin": origin.Origin, "script": script}, &answer)
	}
	if err == nil {
		err = engine.Unmarshal([]byte(answer), &items)
	}
	return items, err
}

func (b *browser) DropWorkers(ctx context.Context) error { return b.call(ctx, "dropWorkers", nil, nil) }
