package auth

import (
	"strings"
	"testing"
)

func FuzzParseOrigin(f *testing.F) {
	f.Add(" HTTPS://App.example:443/")
	f.Add("http://[::1]:8080")
	f.Fuzz(func(t *testing.T, text string) {
		origin, err := ParseOrigin(text)
		if err != nil {
			return
		}
		// An origin goes into headers, where these would end it.
		if again, _ := ParseOrigin(origin); again != origin || strings.ContainsAny(origin, " ;,'*\r\n") {
			t.Errorf("%q gave %q, and then %q", text, origin, again)
		}
	})
}
