package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
	// maxDatabasesBytes keeps sites' caches from filling a profile.
	maxDatabasesBytes = 2 << 20
	// maxNamedCookies bounds the list in a note.
	maxNamedCookies = 20
)

var _ surface.Profiler = (*driver)(nil)

// ReadProfile implements surface.Profiler.
func (d *driver) ReadProfile(ctx context.Context) (state profile.State, err error) {
	err = d.withKeeper(ctx, func(keeper engine.Keeper) (err error) {
		if state, err = readState(ctx, keeper, d.journal.visitedOrigins()); err == nil {
			err = addBrought(ctx, keeper, &state, d.journal.broughtDatabases())
		}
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
	size, room := 0, maxDatabasesBytes
	for _, origin := range origins {
		held, err := mergeStorage(ctx, keeper, profile.Origin{Origin: origin}, databaseRoom{Each: profile.MaxDatabaseBytes, All: room})
		if err != nil {
			return state, discreet(ctx, err, "read an origin's storage")
		}
		state.DatabasesLeftOut += held.DatabasesLeftOut
		if held.Empty() {
			continue
		}
		for _, item := range held.LocalStorage {
			size += len(`{"name":"","value":""}`) + len(item.Name) + len(item.Value)
		}
		for _, database := range held.IndexedDB {
			size, room = size+sizeOf(database), room-sizeOf(database)
		}
		if size > profile.MaxBytes {
			return state, profile.ErrTooLarge
		}
		held.Origin.Origin = origin
		state.Origins = append(state.Origins, held.Origin)
	}
	return state, nil
}

func sizeOf(database profile.Database) int {
	return len(`{"name":"","version":1,"stores":}`) + len(database.Name) + len(database.Stores)
}

// addBrought adds the databases that the browser was opened with and that a save's
// usual limits left out, while they fit. Saving over their profile would lose them.
func addBrought(ctx context.Context, keeper engine.Keeper, state *profile.State, brought map[string][]string) error {
	if state.DatabasesLeftOut == 0 || len(brought) == 0 {
		return nil
	}
	encoded, err := state.Encode()
	if err != nil {
		return err
	}
	room := profile.MaxBytes - len(encoded)
	for _, origin := range slices.Sorted(maps.Keys(brought)) {
		at := slices.IndexFunc(state.Origins, func(kept profile.Origin) bool { return kept.Origin == origin })
		missing := slices.DeleteFunc(slices.Clone(brought[origin]), func(name string) bool {
			return at >= 0 && slices.ContainsFunc(state.Origins[at].IndexedDB, func(kept profile.Database) bool { return kept.Name == name })
		})
		if len(missing) == 0 || at < 0 && len(state.Origins) >= profile.MaxOrigins {
			continue
		}
		room -= len(`{"origin":"","localStorage":[],"indexedDB":[]},`) + len(origin) + len(missing)
		held, err := mergeStorage(ctx, keeper, profile.Origin{Origin: origin}, databaseRoom{Each: room, All: room, Only: missing})
		if err != nil {
			return discreet(ctx, err, "read an origin's storage")
		}
		for _, database := range held.IndexedDB {
			if at < 0 {
				at, state.Origins = len(state.Origins), append(state.Origins, profile.Origin{Origin: origin})
			}
			state.Origins[at].IndexedDB = append(state.Origins[at].IndexedDB, database)
			state.DatabasesLeftOut--
			room -= sizeOf(database)
		}
	}
	return nil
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
			if _, err := mergeStorage(ctx, keeper, origin, databaseRoom{}); err != nil {
				return discreet(ctx, err, fmt.Sprintf("take the storage of the profile's origins[%d], which may be malformed or past its quota", i))
			}
			d.journal.visited(origin.Origin)
			for _, database := range origin.IndexedDB {
				d.journal.bring(origin.Origin, database.Name)
			}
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

// heldStorage is the answer of page/storage.js.
type heldStorage struct {
	profile.Origin
	DatabasesLeftOut int `json:"databasesLeftOut"`
}

// databaseRoom is the most JSON of one database, and of all of an origin's.
type databaseRoom struct {
	Each int `json:"each"`
	All  int `json:"all"`
	// Only, if set, names the databases to read.
	Only []string `json:"only,omitempty"`
}

// mergeStorage adds to what an origin keeps, and gives all of that, with the databases that fit in room.
func mergeStorage(ctx context.Context, keeper engine.Keeper, origin profile.Origin, room databaseRoom) (held heldStorage, err error) {
	encoded, err := json.Marshal([]any{origin, room}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return held, err
	}
	// As an object literal, a key named __proto__ would be lost.
	quoted, err := jsontext.AppendQuote(nil, encoded)
	if err != nil {
		return held, err
	}
	script := fmt.Sprintf("(() => {%s%s return mergeStorage(...JSON.parse(%s))})()", valuesJS, storageJS, quoted)
	answer, err := promptly(ctx, func(ctx context.Context) (string, error) { return keeper.RunInOrigin(ctx, origin.Origin, script) })
	if err == nil {
		err = engine.Unmarshal([]byte(answer), &held)
	}
	return held, err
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
