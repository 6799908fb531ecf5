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

func (b *browser) RunInOrigin(ctx context.Context, origin, script string) (answer string, err error) {
	err = b.call(ctx, "runInOrigin", params{"origin": origin, "script": script}, &answer)
	return answer, err
}

func (b *browser) DropWorkers(ctx context.Context) error { return b.call(ctx, "dropWorkers", nil, nil) }
