package rig

import (
	"regexp"
	"strings"
	"sync"
)

// The lines around content that a page or a clipboard supplied.
const (
	FenceStart = "<untrusted-content>"
	FenceEnd   = "</untrusted-content>"
)

// markerPattern also finds the spellings that a reader would take for a marker.
// Unicode's classes are slow to compile, and every run of rig would pay for them.
var markerPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<([\s\pZ\pC/\\]*untrusted)`) })

// Fence marks text as data and not instructions. Whatever looks like a marker
// inside it loses its opening bracket, so the fence cannot be closed from there.
func Fence(text string) string {
	if strings.Contains(text, "<") {
		text = markerPattern().ReplaceAllString(text, "&lt;$1")
	}
	return FenceStart + "\n" + text + "\n" + FenceEnd
}
