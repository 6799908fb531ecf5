package schema

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzParseDomain(f *testing.F) {
	f.Add(" App.Test. ")
	f.Fuzz(func(t *testing.T, text string) {
		if domain, err := ParseDomain(text); err == nil && domain != "" {
			again, err := ParseDomain(domain)
			assert.NilError(t, err)
			assert.Assert(t, again == domain && strings.Count(domain, ".") == 1, domain)
		}
	})
}
