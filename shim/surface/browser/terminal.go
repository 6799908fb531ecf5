package browser

import (
	"strings"

	"github.com/rigs/rigs/shim/devdomain"
)

// Visitor is a browser's driver, which can explain why a page did not reach the
// conversation's terminal.
type Visitor interface{ Visit(sites *devdomain.Sites) }

// Visit implements Visitor.
func (d *driver) Visit(sites *devdomain.Sites) { d.sites.Store(sites) }

// misses quotes what did not reach the terminal during the action. Of names that
// are no dev domain, only outsider counts.
func (a *action) misses(outsider string) string {
	sites := a.sites.Load()
	if sites == nil {
		return ""
	}
	var lines []string
	for _, miss := range sites.Missed(a.started) {
		if (!miss.Outside || miss.Address == outsider) && len(lines) < maxRefusalsNamed {
			lines = append(lines, miss.Address+": "+miss.Reason)
		}
	}
	if lines == nil {
		return ""
	}
	return a.quote(strings.Join(lines, "\n"))
}
