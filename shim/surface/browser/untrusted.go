package browser

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rigs/rigs/shim/rig"
)

const (
	maxQuoteBytes   = 2000
	maxTitleBytes   = 300
	maxAddressBytes = 2000

	// Shorter passwords would blank ordinary words out of every page.
	minSecretBytes = 6
	maxSecretBytes = 256
	maxSecrets     = 64
	hiddenSecret   = "[hidden]"
)

// clip bounds a page's text, and lets go of the rest.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// quote makes a page's text fit for a note or an error.
func (d *driver) quote(text string) string {
	return rig.Fence(clip(d.secrets.scrub(clip(text, 2*maxQuoteBytes)), maxQuoteBytes))
}

// reports gives what the browser has done by itself as notes.
func (d *driver) reports() []string {
	var notes []string
	for _, r := range d.journal.drain() {
		if r.quoted != "" {
			r.text += "\n" + d.quote(r.quoted)
		}
		notes = append(notes, r.text)
	}
	return notes
}

var (
	userInfoPattern    = regexp.MustCompile(`^(\w+://)[^/?#]*@`)
	secretParamPattern = regexp.MustCompile(`(?i)([?&#;][^=&#]*(?:passw|pwd)[^=&#]*=|[?&#;](?:pass|pw)=)[^&#]+`)
	anyParamPattern    = regexp.MustCompile(`([?&#][^=&#]*=)[^&#]+`)
	notInURLPattern    = regexp.MustCompile(`[^!-;=?-~]`)
)

// address gives a page's URL as one bounded word, with no password in it.
func (d *driver) address(raw string) string {
	raw = userInfoPattern.ReplaceAllString(d.scrubAddress(raw), "$1")
	return clip(notInURLPattern.ReplaceAllStringFunc(raw, url.PathEscape), maxAddressBytes)
}

// scrubAddress hides the passwords in a URL, or in a title, which may be one.
func (d *driver) scrubAddress(raw string) string {
	raw = d.secrets.scrub(clip(raw, 2*maxAddressBytes))
	raw = secretParamPattern.ReplaceAllString(raw, "${1}"+hiddenSecret)
	return anyParamPattern.ReplaceAllStringFunc(raw, func(param string) string {
		name, escaped, _ := strings.Cut(param, "=")
		if value, err := url.QueryUnescape(escaped); err == nil && d.secrets.isShort(value) {
			return name + "=" + hiddenSecret
		}
		return param
	})
}

// secrets are the passwords that have been entered, in the spellings in which a
// page may repeat them.
type secrets struct {
	mu        sync.Mutex
	spellings [][]string
	// short are the passwords too short to hide within other text.
	short []string
	// unfinished is the short password that more typing may yet extend.
	unfinished string
}

func spellingsOf(secret string) []string {
	if len(secret) < minSecretBytes {
		return nil
	}
	secret = secret[:min(len(secret), maxSecretBytes)]
	query := url.QueryEscape(secret)
	markup := strings.NewReplacer("&", "&amp;", "<", "&lt;").Replace(secret)
	return slices.Compact([]string{
		secret, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret),
		html.EscapeString(secret), markup, strings.ReplaceAll(markup, `"`, "&quot;"),
		strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret),
	})
}

func (s *secrets) add(secret string) {
	spellings := spellingsOf(secret)
	s.mu.Lock()
	defer s.mu.Unlock()
	if spellings == nil && !slices.Contains(s.short, secret) {
		s.short = append(s.short[max(0, len(s.short)+1-maxSecrets):], secret)
	}
	if spellings != nil && !slices.ContainsFunc(s.spellings, func(known []string) bool { return known[0] == spellings[0] }) {
		s.spellings = append(s.spellings[max(0, len(s.spellings)+1-maxSecrets):], spellings)
	}
}

// extend notes typing in a password field that held before. The first few keys
// of a password are not kept as passwords of their own.
func (s *secrets) extend(before, typed string) {
	whole := before + typed
	s.mu.Lock()
	earlier := s.unfinished
	if s.unfinished = ""; len(whole) < minSecretBytes {
		s.unfinished = whole
	}
	s.mu.Unlock()
	if earlier != "" && earlier != before {
		s.add(earlier)
	}
	for _, secret := range []string{typed, whole} {
		if len(secret) >= minSecretBytes {
			s.add(secret)
		}
	}
}

// isShort reports whether a whole value is a password that scrub leaves.
func (s *secrets) isShort(value string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return value == s.unfinished || slices.Contains(s.short, value)
}

// scrub hides the known passwords in text, and any others given.
func (s *secrets) scrub(text string, others ...string) string {
	s.mu.Lock()
	all := slices.Concat(s.spellings...)
	s.mu.Unlock()
	for _, other := range others[:min(len(others), maxSecrets)] {
		all = append(all, spellingsOf(other)...)
	}
	// The longest goes first, in case one holds another.
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	for _, spelling := range all {
		text = strings.ReplaceAll(text, spelling, hiddenSecret)
	}
	return text
}
