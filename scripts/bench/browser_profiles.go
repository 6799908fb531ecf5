package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/profile"
	"github.com/rigs/rigs/shim/rig"
)

// entriesPerOrigin is how many cookies, and items of localStorage, an origin has.
const entriesPerOrigin = 10

// benchProfiles times opening a Chromium with a profile and saving it again, beside
// Playwright doing as much with a context of a running browser.
func benchProfiles(ctx context.Context, b *bench) (err error) {
	browser, err := b.startChromium(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, browser.Stop()) }()
	peer, err := b.startPlaywright(ctx, browser)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, peer.stop()) }()
	return b.withUp(ctx, []string{"--allow-backend=runc", "--pool-size=0"}, func(up *stack.Up) error {
		var emptyOpen time.Duration
		// One round of the largest repeats the same work thirty times.
		for _, size := range []struct{ origins, rounds int }{{0, 3}, {3, 3}, {30, 1}} {
			origins := size.origins
			p := &profileTrip{api: up.Admin, origins: origins}
			if err := p.store(ctx); err != nil {
				return err
			}
			times, err := medians(size.rounds,
				timed(func(int) error { return p.open(ctx) }), func(int) (time.Duration, error) { return p.save(ctx) },
				timed(func(int) error { return p.openIn(peer) }), func(int) (time.Duration, error) { return p.saveFrom(peer) })
			if err != nil {
				return err
			}
			if origins == 0 {
				emptyOpen = times[0]
				continue
			}
			b.within(fmt.Sprintf("Open with a profile of %d origins", origins), times[0], "an empty one", emptyOpen, target{})
			b.faster("What the profile adds", times[0]-emptyOpen, "Playwright's `newContext`", times[2], target{})
			b.faster("Save it", times[1], "Playwright's `storageState`", times[3], target{})
		}
		return nil
	})
}

// profileTrip takes a profile into a browser and out again.
type profileTrip struct {
	api              *client.Client
	origins          int
	file             []byte
	profileID, rigID string
}

func (p *profileTrip) store(ctx context.Context) error {
	var state profile.State
	for i := range p.origins {
		host := fmt.Sprintf("shop%d.test", i)
		origin := profile.Origin{Origin: "https://" + host}
		for j := range entriesPerOrigin {
			name, value := fmt.Sprint("key", j), strings.Repeat("v", 200)
			state.Cookies = append(state.Cookies, profile.Cookie{Name: name, Value: value, Domain: host, Path: "/", Expires: profile.Session, SameSite: "Lax"})
			origin.LocalStorage = append(origin.LocalStorage, profile.Item{Name: name, Value: value})
		}
		state.Origins = append(state.Origins, origin)
	}
	file, err := json.Marshal(state)
	if err != nil {
		return err
	}
	stored, err := p.api.ImportProfile(ctx, schema.ProfileRequest{Name: fmt.Sprint("origins ", p.origins)}, file)
	p.file, p.profileID = file, stored.ID
	return err
}

func (p *profileTrip) open(ctx context.Context) error {
	opened, err := p.api.OpenReady(ctx, schema.OpenRequest{Surface: "browser", Engine: rig.Chromium, Backend: "runc", Profile: p.profileID}, func(string) {})
	p.rigID = opened.ID
	return err
}

// save wants back all that went in, and closes the rig.
func (p *profileTrip) save(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	saved, err := p.api.SaveProfile(ctx, p.rigID, schema.ProfileRequest{Name: "saved", Replace: true})
	took := time.Since(start)
	_, closeErr := p.api.Close(ctx, p.rigID)
	return took, expect(profileCounts(saved.Origins, saved.Cookies), p.counts(), errors.Join(err, closeErr))
}

func (p *profileTrip) openIn(peer *playwright) error {
	_, err := peer.run(fmt.Sprintf("page.kept = await page.context().browser().newContext({storageState: %s})", p.file))
	return err
}

func (p *profileTrip) saveFrom(peer *playwright) (time.Duration, error) {
	start := time.Now()
	text, err := peer.run("const s = await page.kept.storageState(); return `~~${s.origins.length} origins and ${s.cookies.length} cookies~~`")
	took := time.Since(start)
	_, closeErr := peer.run("await page.kept.close()")
	return took, expect(strings.Trim(valuePattern.FindString(text), "~"), p.counts(), errors.Join(err, closeErr))
}

func (p *profileTrip) counts() string { return profileCounts(p.origins, p.origins*entriesPerOrigin) }

func profileCounts(origins, cookies int) string {
	return fmt.Sprintf("%d origins and %d cookies", origins, cookies)
}
