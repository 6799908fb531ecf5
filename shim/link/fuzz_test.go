package link

import (
	"strings"
	"testing"
)

func FuzzParseJoinToken(f *testing.F) {
	digest := strings.Repeat("ab", 32)
	f.Add("\ufeff" + JoinToken{Authority: digest, ID: "jt_1", Secret: digest}.Encode() + "\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		if token, err := ParseJoinToken(text); err == nil && !strings.Contains(text, token.Encode()) {
			t.Errorf("%q gave %+v", text, token)
		}
	})
}
