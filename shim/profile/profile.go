// Package profile is what a browser keeps of its sign-ins, in the JSON that
// Playwright calls storageState. No error here quotes any of it.
package profile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/rig"
)

// Limits on one profile.
const (
	MaxBytes   = 8 << 20
	MaxCookies = 3000
	MaxOrigins = 1000
	// MaxDatabaseBytes is the largest new IndexedDB database that a save keeps. A sign-in takes far less.
	MaxDatabaseBytes = 256 << 10
	// MaxFileBytes allows for indentation, UTF-16, and what Parse leaves out.
	MaxFileBytes = 4 * MaxBytes

	maxCookieBytes = 4096
	// maxExpires is the end of the year 9999.
	maxExpires = 253402300799
)

// Session is the Expires of a cookie that has no date.
const Session = -1

// ErrTooLarge refuses a state that is past a limit.
var ErrTooLarge = rig.Errorf(rig.TooLarge, "a profile holds at most %d MiB, %d cookies and %d origins", MaxBytes>>20, MaxCookies, MaxOrigins)

// State is a browser's cookies and storage.
type State struct {
	Cookies []Cookie `json:"cookies"`
	Origins []Origin `json:"origins"`
	// DatabasesLeftOut counts those that a save could not keep. Parse turns it into a note.
	DatabasesLeftOut int `json:"databasesLeftOut,omitzero"`
}

// Cookie is one cookie. Its Domain begins with a dot if subdomains get it too.
type Cookie struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Domain string `json:"domain"`
	Path   string `json:"path"`
	// Expires is in Unix seconds, or Session.
	Expires  float64 `json:"expires"`
	HTTPOnly bool    `json:"httpOnly"`
	Secure   bool    `json:"secure"`
	// SameSite is Strict, Lax or None.
	SameSite string `json:"sameSite"`
}

// Origin is one origin's storage.
type Origin struct {
	Origin       string     `json:"origin"`
	LocalStorage []Item     `json:"localStorage"`
	IndexedDB    []Database `json:"indexedDB,omitempty"`
}

// Empty reports whether the origin keeps nothing.
func (o Origin) Empty() bool { return len(o.LocalStorage)+len(o.IndexedDB) == 0 }

// Database is one of IndexedDB. Only a browser reads its stores.
type Database struct {
	Name    string         `json:"name"`
	Version uint64         `json:"version"`
	Stores  jsontext.Value `json:"stores"`
}

// Item is an entry of localStorage.
type Item struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Expired reports whether a browser would have dropped the cookie.
func (c Cookie) Expired() bool {
	return c.Expires != Session && c.Expires <= float64(time.Now().Unix())
}

// Encode gives the JSON that Parse reads.
func (s State) Encode() ([]byte, error) {
	data, err := json.Marshal(s, jsontext.AllowInvalidUTF8(true))
	if len(data) > MaxBytes || len(s.Cookies) > MaxCookies || len(s.Origins) > MaxOrigins {
		return nil, ErrTooLarge
	}
	return data, err
}

// file is a State with the parts that a profile does not keep.
type file struct {
	Cookies bounded[struct {
		Cookie
		PartitionKey string `json:"partitionKey"`
	}] `json:"cookies"`
	Origins          bounded[Origin] `json:"origins"`
	DatabasesLeftOut int             `json:"databasesLeftOut"`
}

// bounded is a list that is refused as it is read, since "{}," takes far more memory than it does text.
type bounded[T any] []T

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (b *bounded[T]) UnmarshalJSONFrom(from *jsontext.Decoder) error {
	if from.PeekKind() != '[' {
		return json.UnmarshalDecode(from, (*[]T)(b))
	}
	*b = bounded[T]{}
	_, err := from.ReadToken()
	for err == nil && from.PeekKind() != ']' {
		if len(*b) == MaxCookies {
			return ErrTooLarge
		}
		var item T
		err = json.UnmarshalDecode(from, &item)
		*b = append(*b, item)
	}
	if err == nil {
		_, err = from.ReadToken()
	}
	return err
}

// Parse reads and checks a storageState. note tells of what it left out.
func Parse(data []byte) (state State, note string, err error) {
	read, err := decode(data)
	if err != nil {
		return state, "", err
	}
	partitioned := 0
	for i, entry := range read.Cookies {
		if problem := entry.tidy(); problem != "" {
			return state, "", rig.FieldError(fmt.Sprintf("cookies[%d]", i), "%s", problem)
		} else if entry.PartitionKey != "" {
			partitioned++
		} else {
			state.Cookies = append(state.Cookies, entry.Cookie)
		}
	}
	for i, origin := range read.Origins {
		if origin.Origin = OriginOf(origin.Origin); origin.Origin == "" {
			return state, "", rig.FieldError(fmt.Sprintf("origins[%d].origin", i), "must look like https://shop.example")
		}
		for j := range origin.IndexedDB {
			database := &origin.IndexedDB[j]
			if database.Version == 0 || database.Stores.Kind() != '[' || database.Stores.Format(jsontext.AllowInvalidUTF8(true)) != nil {
				return state, "", rig.FieldError(fmt.Sprintf("origins[%d].indexedDB[%d]", i, j), "must have a version of 1 or more, and a list of stores")
			}
		}
		if !origin.Empty() {
			state.Origins = append(state.Origins, origin)
		}
	}
	return state, leftOut(partitioned, read.DatabasesLeftOut), nil
}

func leftOut(cookies, databases int) string {
	var notes []string
	if cookies > 0 {
		notes = append(notes, fmt.Sprintf("A profile keeps no partitioned cookies, so it left out %d.", cookies))
	}
	if databases > 0 {
		notes = append(notes, fmt.Sprintf("It left out %d of the IndexedDB databases, as too large or holding a value such as a Blob or a CryptoKey, "+
			"so a site may be signed out.", databases))
	}
	return strings.Join(notes, " ")
}

func decode(data []byte) (read file, err error) {
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		if data = bytes.TrimSpace(data); bulk.CheckJSON(data) != nil {
			return read, ErrTooLarge
		}
		err = json.Unmarshal(data, &read, jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))
	}
	if errors.Is(err, ErrTooLarge) {
		return read, ErrTooLarge
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return read, rig.FieldError("body", "is not valid JSON at byte %d", syntax.ByteOffset)
	}
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok && meaning.JSONPointer != "" {
		return read, rig.FieldError("body", "has a value of the wrong type at %.80s", meaning.JSONPointer)
	}
	if err != nil || read.Cookies == nil && read.Origins == nil {
		return read, rig.FieldError("body", "must be Playwright's storageState, an object with cookies and origins")
	}
	return read, nil
}

// tidy fills in defaults, and says why no browser would take the cookie.
func (c *Cookie) tidy() (problem string) {
	c.Domain, c.Path = strings.ToLower(strings.TrimSpace(c.Domain)), cmp.Or(c.Path, "/")
	c.Expires = min(cmp.Or(c.Expires, Session), maxExpires)
	c.SameSite = map[string]string{"strict": "Strict", "lax": "Lax", "": "Lax", "none": "None"}[strings.ToLower(c.SameSite)]
	breaksHeader := func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f || r == ';' }
	switch host := strings.TrimPrefix(c.Domain, "."); {
	case host == "" || strings.ContainsAny(host, " /@?#"):
		return "must have a domain, such as shop.example or .shop.example"
	case c.SameSite == "":
		return "must have a sameSite of Strict, Lax or None"
	case c.Path[0] != '/':
		return "must have a path that begins with /"
	case c.Name+c.Value == "" || len(c.Name)+len(c.Value) > maxCookieBytes:
		return fmt.Sprintf("must have a name and value of 1 to %d bytes in all", maxCookieBytes)
	case strings.ContainsFunc(c.Name+c.Value+c.Path, breaksHeader) || strings.Contains(c.Name, "="):
		return "has a character that a cookie cannot hold"
	}
	return ""
}

// OriginOf gives the origin of an http or https address, and otherwise nothing.
func OriginOf(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() == "" {
		return ""
	}
	usualPort, web := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	if !web {
		return ""
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usualPort)
}
