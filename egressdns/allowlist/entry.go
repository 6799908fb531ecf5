// Package allowlist says which names and ports a machine may reach.
package allowlist

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

const (
	maxNameLength  = 253
	maxLabelLength = 63
	// maxEntryLength leaves room for the longest name written in Unicode.
	maxEntryLength = 1024
)

// Real hosts have underscores and double hyphens, which strict IDNA forbids.
var hostProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

var errAddress = errors.New("addresses and ranges cannot be listed; write a host name, such as example.com")

// Entry is `host`, `*.host` (subdomains at any depth, but not the host itself)
// or `*`, with an optional `:port`.
type Entry struct {
	scope scope
	port  uint16 // 0 if the entry names none
}

// scope is one name, or every name below one. `*` is every name below "".
type scope struct {
	name     string
	wildcard bool
}

// ParseEntry reads an entry as a person would type it.
func ParseEntry(text string) (Entry, error) {
	if len(text) > maxEntryLength {
		return Entry{}, fmt.Errorf("egress entry %.40q...: longer than %d bytes", text, maxEntryLength)
	}
	entry, err := parseEntry(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	if err != nil {
		return Entry{}, fmt.Errorf("egress entry %q: %w", text, err)
	}
	return entry, nil
}

func parseEntry(text string) (Entry, error) {
	if err := checkShape(text); err != nil {
		return Entry{}, err
	}
	var entry Entry
	host, port, hasPort := strings.Cut(text, ":")
	if hasPort {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Entry{}, errors.New("write one port from 1 to 65535 after the colon")
		}
		entry.port = uint16(number)
	}
	if host == "*" {
		entry.scope.wildcard = true
		return entry, nil
	}
	host, entry.scope.wildcard = strings.CutPrefix(host, "*.")
	if strings.Contains(host, "*") {
		return Entry{}, errors.New("a wildcard must be the whole first label, as in *.example.com")
	}
	if strings.HasPrefix(host, ".") {
		return Entry{}, errors.New("a name cannot start with a dot; for subdomains write *.example.com")
	}
	ascii, err := hostProfile.ToASCII(strings.ToValidUTF8(host, "\ufffd"))
	if err != nil {
		return Entry{}, fmt.Errorf("not a host name: %w", err)
	}
	entry.scope.name, err = CanonicalName(ascii)
	return entry, err
}

// checkShape recognises the things that people write in place of a host.
func checkShape(text string) error {
	if text == "" {
		return errors.New("empty; write a host name, such as example.com")
	}
	if strings.ContainsAny(text, ", \t\r\n") {
		return errors.New("write one host in each entry, with no spaces or commas")
	}
	host := text
	if _, rest, ok := strings.Cut(host, "://"); ok {
		host = rest
	}
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	}
	host = host[strings.LastIndexByte(host, '@')+1:]
	if _, err := netip.ParseAddr(host); err == nil || strings.HasPrefix(host, "[") {
		return errAddress
	}
	if host != text {
		return fmt.Errorf("write only the host, not a URL: %q", host)
	}
	return nil
}

// CanonicalName returns an ASCII host name in lower case with no trailing dot.
// It refuses anything else, including what a resolver might read as an address.
func CanonicalName(name string) (string, error) {
	name = strings.TrimSuffix(name, ".")
	if len(name) > maxNameLength {
		return "", fmt.Errorf("a host name has at most %d characters", maxNameLength)
	}
	if strings.ContainsFunc(name, isForeign) {
		return "", errors.New("a host name has only letters, digits, hyphens, underscores and dots")
	}
	var label string
	for label = range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabelLength {
			return "", fmt.Errorf("each dot-separated part of a host name has 1 to %d characters", maxLabelLength)
		}
	}
	if strings.Trim(label, "0123456789") == "" {
		return "", errAddress
	}
	return strings.ToLower(name), nil
}

func isForeign(r rune) bool {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return false
	default:
		return r != '-' && r != '_' && r != '.'
	}
}

// String returns the entry's canonical spelling.
func (e Entry) String() string {
	text := e.scope.name
	if e.scope.wildcard {
		text = strings.TrimSuffix("*."+text, ".")
	}
	if e.port != 0 {
		text += ":" + strconv.Itoa(int(e.port))
	}
	return text
}
