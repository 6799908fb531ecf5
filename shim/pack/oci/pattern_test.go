package oci

import (
	"strings"
	"testing"
)

func FuzzPatternsKeepToTheirRegistry(f *testing.F) {
	f.Add("registry.example/acme/*", "registry.example/acme/tools:1")
	f.Add("registry.example/tools:*", "registry.example:5000/tools")
	f.Fuzz(func(t *testing.T, wanted, image string) {
		pattern, patternErr := ParsePattern(wanted)
		reference, referenceErr := ParseReference(image)
		if patternErr != nil || referenceErr != nil || !pattern.Matches(reference) {
			return
		}
		example, err := ParseReference(strings.ReplaceAll(wanted, "*", "any"))
		if err != nil || example.parsed.Context().RegistryStr() != reference.parsed.Context().RegistryStr() {
			t.Errorf("%q matches %s", wanted, reference)
		}
	})
}
