package browser

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/profile"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// originPattern spares parsing a path, in which browsers allow more than Go does.
var originPattern = regexp.MustCompile(`^https?://[^/?#]+`)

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

// bring notes databases that a profile put into an origin.
func (j *journal) bring(origin string, databases ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.brought[origin] = append(j.brought[origin], databases...)
}

func (j *journal) broughtDatabases() map[string][]string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.brought)
}
