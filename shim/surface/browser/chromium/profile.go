package chromium

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	storage "github.com/rigs/rigs/shim/profile"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// emptyPage names an icon, so that Chromium asks for none.
const emptyPage = `<link rel=icon href="data:,">`

// scratchLimit bounds the opening of a scratch tab, for which a takeover waits.
const scratchLimit = time.Minute

var _ engine.Keeper = (*browser)(nil)

func (b *browser) Cookies(ctx context.Context) (cookies []storage.Cookie, err error) {
	var reply struct {
		Cookies []struct {
			storage.Cookie
			Partition jsontext.Value `json:"partitionKey"`
		} `json:"cookies"`
	}
	err = b.call(ctx, "", "Storage.getCookies", nil, &reply)
	for _, cookie := range reply.Cookies {
		if cookie.Partition == nil {
			cookies = append(cookies, cookie.Cookie)
		}
	}
	return cookies, err
}

func (b *browser) SetCookies(ctx context.Context, cookies []storage.Cookie) error {
	return b.call(ctx, "", "Storage.setCookies", object{"cookies": cookies}, nil)
}

// scratchURL marks a tab that is the connection's own. No page can know it.
func (b *browser) scratchURL() string { return engine.BlankURL + "#" + b.worldName }

// RunInOrigin shows the origin in a scratch tab, whose requests it answers itself.
func (b *browser) RunInOrigin(ctx context.Context, origin, script string) (string, error) {
	var created targetInfo
	// Cut short, this would leave a tab that nobody can close.
	opening, cancel := context.WithTimeout(context.WithoutCancel(ctx), scratchLimit)
	defer cancel()
	err := b.call(opening, "", "Target.createTarget", object{"url": b.scratchURL(), "background": true}, &created)
	if err != nil {
		return "", err
	}
	defer b.send("", "Target.closeTarget", object{"targetId": created.ID})
	var s *session
	if err := b.await(ctx, func() bool { s = b.targets[created.ID]; return s != nil }); err != nil {
		return "", err
	}
	err = errors.Join(
		b.call(ctx, s.id, "Network.setBypassServiceWorker", object{"bypass": true}, nil),
		b.call(ctx, s.id, "Fetch.enable", nil, nil))
	if err == nil {
		err = s.tab.Navigate(ctx, origin+"/")
	}
	if err != nil {
		return "", err
	}
	return s.tab.Eval(ctx, engine.Top, script)
}

// answerEmpty answers a request of a scratch tab, the only kind that pauses them.
func (s *session) answerEmpty(p networkEvent) {
	s.tab.send(s.id, "Fetch.fulfillRequest", object{
		"requestId": p.ID, "responseCode": 200, "body": []byte(emptyPage),
		"responseHeaders": []object{{"name": "Content-Type", "value": "text/html"}},
	})
}
