package broker

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

const value = `abab/"c+d?>e~abab`

func masked(t *testing.T, text string, step int) string {
	t.Helper()
	var out strings.Builder
	w := &maskedWriter{mask: newMask([]string{value}, nil), to: &out}
	for ; text != ""; text = text[min(step, len(text)):] {
		if _, err := w.Write([]byte(text[:min(step, len(text))])); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.finish(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMaskKnowsCommonSpellings(t *testing.T) {
	texts := []string{value, url.QueryEscape(value), `abab\/\"c+d?>e~abab`, `abab/\"c+d?\u003ee~abab`}
	for _, user := range []string{":", "a:", "ab:"} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(user+value)), base64.RawURLEncoding.EncodeToString([]byte(user+value+"!")))
	}
	for _, text := range texts {
		if got := masked(t, text, 1); !strings.Contains(got, strings.Repeat("*", len(value))) {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestMaskDropsAHeaderNamedAfterAValue(t *testing.T) {
	header := http.Header{"X-Topsecret": {"1"}, "Kept": {"topSecret!"}}
	newMask([]string{"topSecret"}, nil).header(header)
	if len(header) != 1 || header.Get("Kept") != "*********!" {
		t.Errorf("the header became %v", header)
	}
}

func TestHoldingBackConfirmsNoGuess(t *testing.T) {
	for _, guess := range []string{value[:5], "wrong"} {
		var out strings.Builder
		w := &maskedWriter{mask: newMask([]string{value}, nil), to: &out}
		if _, err := w.Write([]byte("line\n" + guess)); err != nil || out.String() != "line\n" {
			t.Errorf("after %q, got %q and %v", guess, &out, err)
		}
	}
}

func FuzzMaskIgnoresChunking(f *testing.F) {
	f.Add("before ", "ab"+value[4:]+"\n", uint8(0))
	f.Add(strings.Repeat("x", 100), value[4:], uint8(6))
	f.Fuzz(func(t *testing.T, before, after string, step uint8) {
		text := before + value + after
		got, whole := masked(t, text, int(step)+1), newMask([]string{value}, nil).text(text)
		if got != whole || strings.Contains(got, value) || len(got) != len(text) {
			t.Errorf("%q became %q in pieces and %q whole", text, got, whole)
		}
	})
}
