package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/profile"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// jar is a browser that answers a batch holding a cookie named bad with refusal.
type jar struct {
	cookies []profile.Cookie
	storage map[string][]profile.Item
	refusal error
}

func (j *jar) Cookies(context.Context) ([]profile.Cookie, error) { return j.cookies, nil }

func (j *jar) SetCookies(_ context.Context, cookies []profile.Cookie) error {
	if slices.ContainsFunc(cookies, func(c profile.Cookie) bool { return c.Name == "bad" }) {
		return j.refusal
	}
	j.cookies = append(j.cookies, cookies...)
	return nil
}

func (j *jar) RunInOrigin(_ context.Context, origin, _ string) (string, error) {
	answer, err := json.Marshal(profile.Origin{LocalStorage: j.storage[origin]})
	return string(answer), err
}

func TestOriginsThatHoldNothingDoNotFillAProfile(t *testing.T) {
	seen := newJournal()
	for i := range maxVisited - 1 {
		seen.visited(fmt.Sprintf("https://ad%d.test", i))
	}
	shop := profile.Origin{Origin: "https://shop.test", LocalStorage: []profile.Item{{Name: "token", Value: "1"}}}
	seen.visited(shop.Origin)
	keeper := &jar{storage: map[string][]profile.Item{shop.Origin: shop.LocalStorage}}
	state, err := readState(t.Context(), keeper, seen.visitedOrigins())
	assert.NilError(t, err)
	assert.DeepEqual(t, state.Origins, []profile.Origin{shop})

	seen.visited("https://more.test")
	_, err = readState(t.Context(), keeper, seen.visitedOrigins())
	assert.Assert(t, rig.HasCode(err, rig.TooLarge), err)
}

func TestOnlyRefusedCookiesAreLeftOut(t *testing.T) {
	cookies := slices.Repeat([]profile.Cookie{{Name: "good", Expires: profile.Session}}, 250)
	cookies[0].Expires, cookies[7].Name, cookies[249].Name = 1, "bad", "bad"
	keeper := &jar{refusal: errors.New("invalid cookie fields")}
	refused, err := writeCookies(t.Context(), keeper, cookies)
	assert.NilError(t, err)
	assert.DeepEqual(t, refused, []int{7, 249})
	assert.Equal(t, len(keeper.cookies), 247)

	_, err = writeCookies(t.Context(), &jar{refusal: engine.ErrDisconnected}, cookies)
	assert.ErrorIs(t, err, engine.ErrDisconnected)
}

func TestEmptyItemsFillAProfile(t *testing.T) {
	const origin = "https://shop.test"
	keeper := &jar{storage: map[string][]profile.Item{origin: make([]profile.Item, 100_000)}}
	_, err := readState(t.Context(), keeper, slices.Repeat([]string{origin}, 4))
	assert.ErrorIs(t, err, profile.ErrTooLarge)
}
