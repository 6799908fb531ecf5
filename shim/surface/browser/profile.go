package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/profile"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	// cookieBatch is how many cookies a browser gets hangLimit for.
	cookieBatch = 100
	// maxVisited bounds the origins that a save looks into, one by one. Few hold anything.
	maxVisited = 5000
	// maxNamedCookies bounds the list in a note.
	maxNamedCookies = 20
)

// originPattern spares parsing a path, in which browsers allow more than Go does.
var originPattern = regexp.MustCompile(`^https?://[^/?#]+`)

var _ surface.Profiler = (*driver)(nil)

// ReadProfile implements surface.Profiler.
func (d *driver) ReadProfile(ctx context.Context) (state profile.State, err error) {
	err = d.withKeeper(ctx, func(keeper engine.Keeper) (err error) {
		state, err = readState(ctx, keeper, d.journal.visitedOrigins())
		return err
	})
	return state, err
}

func readState(ctx context.Context, keeper engine.Keeper, origins []string) (state profile.State, err error) {
	if len(origins) > maxVisited {
		return state, rig.Errorf(rig.TooLarge, "the browser has shown more than %d origins, the most that a save looks into; sign in on a new rig", maxVisited)
	}
	if state.Cookies, err = promptly(ctx, keeper.Cookies); err != nil {
		return state, discreet(ctx, err, "list its cookies")
	}
	size := 0
	for _, origin := range origins {
		items, err := mergeStorage(ctx, keeper, profile.Origin{Origin: origin})
		if err != nil {
			return state, discreet(ctx, err, "read an origin's localStorage")
		}
		for _, item := range items {
			size += len(`{"name":"","value":""}`) + len(item.Name) + len(item.Value)
		}
		if size > profile.MaxBytes {
			return state, profile.ErrTooLarge
		} else if len(items) > 0 {
			state.Origins = append(state.Origins, profile.Origin{Origin: origin, LocalStorage: items})
		}
	}
	return state, nil
}

// WriteProfile implements surface.Profiler.
func (d *driver) WriteProfile(ctx context.Context, state profile.State) error {
	return d.withKeeper(ctx, func(keeper engine.Keeper) error {
		refused, err := writeCookies(ctx, keeper, state.Cookies)
		if err != nil {
			return discreet(ctx, err, "take the profile's cookies")
		} else if len(refused) > 0 {
			d.journal.report(fmt.Sprintf("The browser refused %d of the profile's cookies, so a site may be signed out. In its export they are at %v, counting from 0.",
				len(refused), refused[:min(len(refused), maxNamedCookies)]))
		}
		for i, origin := range state.Origins {
			if _, err := mergeStorage(ctx, keeper, origin); err != nil {
				return discreet(ctx, err, fmt.Sprintf("take the localStorage of the profile's origins[%d], which may be past its quota", i))
			}
			d.journal.visited(origin.Origin)
		}
		return nil
	})
}

// writeCookies gives the indexes of those that the browser refused.
func writeCookies(ctx context.Context, keeper engine.Keeper, cookies []profile.Cookie) (refused []int, err error) {
	for start := 0; start < len(cookies); start += cookieBatch {
		batch := cookies[start:min(start+cookieBatch, len(cookies))]
		if taken, err := offerCookies(ctx, keeper, batch); err != nil {
			return nil, err
		} else if taken {
			continue
		}
		for i := range batch {
			if taken, err := offerCookies(ctx, keeper, batch[i:i+1]); err != nil {
				return nil, err
			} else if !taken {
				refused = append(refused, start+i)
			}
		}
	}
	return refused, nil
}

// offerCookies passes over those that have expired. It fails only if the browser gives no answer.
func offerCookies(ctx context.Context, keeper engine.Keeper, cookies []profile.Cookie) (taken bool, err error) {
	if cookies = slices.DeleteFunc(slices.Clone(cookies), profile.Cookie.Expired); len(cookies) == 0 {
		return true, nil
	}
	for i, cookie := range cookies {
		// Some engines write this for a cookie that names no policy, and others refuse it.
		if cookie.SameSite == "None" && !cookie.Secure {
			cookies[i].SameSite = "Lax"
		}
	}
	return promptly(ctx, func(ctx context.Context) (bool, error) {
		err := keeper.SetCookies(ctx, cookies)
		if errors.Is(err, engine.ErrDisconnected) {
			return false, err
		}
		return err == nil, context.Cause(ctx)
	})
}

// withKeeper runs work between actions. It reseeds first, since that may drop session cookies.
func (d *driver) withKeeper(ctx context.Context, work func(engine.Keeper) error) error {
	if err := d.turn.take(ctx); err != nil {
		return err
	}
	defer d.turn.release()
	a, err := d.begin(ctx, true)
	if err != nil {
		return discreet(ctx, err, "start")
	}
	if d.journal.hasDialog() {
		return rig.Errorf(rig.ActionFailed, "a dialog is open; answer it first")
	}
	keeper, ok := a.browser.(engine.Keeper)
	if !ok {
		return rig.Errorf(rig.Unsupported, "%s keeps no profiles", d.setup.Name)
	}
	return work(keeper)
}

func mergeStorage(ctx context.Context, keeper engine.Keeper, origin profile.Origin) ([]profile.Item, error) {
	return promptly(ctx, func(ctx context.Context) ([]profile.Item, error) { return keeper.MergeStorage(ctx, origin) })
}

// discreet drops the browser's own words, which may quote a cookie or a key.
func discreet(ctx context.Context, err error, what string) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errHung):
		return rig.Errorf(rig.ActionFailed, "the browser took more than %v to %s", hangLimit, what)
	}
	return rig.Errorf(rig.ActionFailed, "the browser could not %s", what)
}

// noteDocument keeps the origin of a request that may have brought a page or a frame.
func (j *journal) noteDocument(r engine.Request) {
	if r.Status != 0 && slices.Contains([]string{"document", "iframe", "frame", ""}, strings.ToLower(r.Kind)) {
		j.visited(profile.OriginOf(originPattern.FindString(r.URL)))
	}
}

// visited keeps one origin more than a save looks into, to show that there were too many.
func (j *journal) visited(origins ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, origin := range origins {
		if origin != "" && len(origin) <= maxLineBytes && len(j.origins) <= maxVisited {
			j.origins[origin] = struct{}{}
		}
	}
}

func (j *journal) visitedOrigins() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Sorted(maps.Keys(j.origins))
}
