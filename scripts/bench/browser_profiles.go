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

const (
	// entriesPerOrigin is how many cookies, and items of localStorage, an origin has.
	entriesPerOrigin = 10
	profileRounds    = 1
)

// benchProfiles times opening a Chromium with a profile, and saving it again.
func benchProfiles(ctx context.Context, b *bench) error {
	return b.withUp(ctx, []string{"--allow-backend=runc", "--pool-size=0"}, func(up *stack.Up) error {
		sizes := []int{0, 3, 30}
		var trials []trial
		for _, origins := range sizes {
			p := &profileTrip{api: up.Admin, origins: origins}
			if err := p.store(ctx); err != nil {
				return err
			}
			trials = append(trials, timed(func(int) error { return p.open(ctx) }), func(int) (time.Duration, error) { return p.save(ctx) })
		}
		times, err := medians(profileRounds, trials...)
		if err != nil {
			return err
		}
		for i := 1; i < len(sizes); i++ {
			b.within(fmt.Sprintf("Open with a profile of %d origins", sizes[i]), times[2*i], "an empty one", times[0], target{})
			b.within("Save it", times[2*i+1], "an empty one", times[1], target{})
		}
		return nil
	})
}

// profileTrip takes a profile into a browser and out again.
type profileTrip struct {
	api              *client.Client
	origins          int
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
	p.profileID = stored.ID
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
	const counts = "%d origins and %d cookies"
	return took, expect(fmt.Sprintf(counts, saved.Origins, saved.Cookies), fmt.Sprintf(counts, p.origins, p.origins*entriesPerOrigin), errors.Join(err, closeErr))
}
