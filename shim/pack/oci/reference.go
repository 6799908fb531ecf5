// Package oci pulls images from container registries, and flattens their layers
// into an archive that is safe to unpack. It trusts neither.
package oci

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

const maxReferenceBytes = 512

var (
	// The library takes more than the distribution specification does, such as "..".
	referencePattern = regexp.MustCompile(`^([a-zA-Z0-9][a-zA-Z0-9.-]*(:\d{1,5})?/)?` +
		`[a-z0-9]+([._-]+[a-z0-9]+)*(/[a-z0-9]+([._-]+[a-z0-9]+)*)*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$`)

	// lookalikes are what other tools would read as something on the host.
	lookalikes = []struct {
		pattern *regexp.Regexp
		what    string
	}{
		{regexp.MustCompile(`^-|\s-`), "a command-line flag"},
		{regexp.MustCompile(`(?i)^(docker-archive|oci-archive):|\.(tar|tgz|txz|gz|xz|bz2|zst|zip|qcow2|img|iso|sif)$`), "an archive"},
		{regexp.MustCompile(`(?i)^[./~]|\\|^([a-z]:/|(file|dir|oci|docker-daemon|containers-storage):)`), "a local path"},
		{regexp.MustCompile(`://`), "a URL"},
	}
)

// Reference names an image in a registry.
type Reference struct{ parsed name.Reference }

// ParseReference reads a reference. Its error follows a field's name in a sentence.
func ParseReference(text string) (Reference, error) {
	const wanted = "must be a registry reference, such as python:3.13 or ghcr.io/acme/tools@sha256:…"
	text = strings.TrimSpace(text)
	if len(text) > maxReferenceBytes {
		return Reference{}, fmt.Errorf("must be at most %d bytes", maxReferenceBytes)
	}
	for _, lookalike := range lookalikes {
		if lookalike.pattern.MatchString(text) {
			return Reference{}, fmt.Errorf("%s, and %.80q is %s", wanted, text, lookalike.what)
		}
	}
	if !referencePattern.MatchString(text) {
		if referencePattern.MatchString(strings.ToLower(text)) {
			return Reference{}, errors.New("must have its repository and digest in lower case")
		}
		return Reference{}, fmt.Errorf("%s, and %.80q is malformed", wanted, text)
	}
	// A host's name has no case.
	if host, rest, ok := strings.Cut(text, "/"); ok && strings.ContainsAny(host, ".:") {
		text = strings.ToLower(host) + "/" + rest
	}
	parsed, err := name.ParseReference(text)
	if err != nil {
		return Reference{}, fmt.Errorf("%s: %w", wanted, err)
	}
	return Reference{parsed}, nil
}

// String gives the full form, which is the same however the image was spelled.
func (r Reference) String() string { return r.parsed.Name() }

// Pattern matches one image, every tag of one ("python:*"), or all that is
// under a prefix ("ghcr.io/acme/*").
type Pattern struct{ exact, repository, prefix string }

// ParsePattern reads a pattern. Its errors are those of ParseReference.
func ParsePattern(text string) (Pattern, error) {
	const standIn = "any"
	text = strings.TrimSpace(text)
	stem, wild := strings.CutSuffix(text, "*")
	if !wild || !strings.HasSuffix(stem, "/") && !strings.HasSuffix(stem, ":") {
		exact, err := ParseReference(text)
		if err != nil {
			return Pattern{}, err
		}
		return Pattern{exact: exact.String()}, nil
	}
	example, err := ParseReference(stem + standIn)
	if err != nil {
		return Pattern{}, err
	}
	repository := example.parsed.Context().Name()
	if strings.HasSuffix(stem, ":") {
		return Pattern{repository: repository}, nil
	}
	return Pattern{prefix: strings.TrimSuffix(repository, standIn)}, nil
}

// Matches reports whether the pattern covers an image.
func (p Pattern) Matches(r Reference) bool {
	repository := r.parsed.Context().Name()
	return p.exact == r.String() || p.repository == repository || p.prefix != "" && strings.HasPrefix(repository, p.prefix)
}
