package allowlist

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var spellings = map[string]string{
	"\t Example.COM.\r\n":  "example.com",
	"\ufeffexample.com":    "example.com",
	"*.Example.com.:0022":  "*.example.com:22",
	"*":                    "*",
	"*:8443":               "*:8443",
	"Bücher.example":       "xn--bcher-kva.example",
	"faß.example":          "xn--fa-hia.example",
	"r3---sn_x.example":    "r3---sn_x.example",
	"1.2.3.4.host.example": "1.2.3.4.host.example",
	"intranet":             "intranet",
}

var mistakes = map[string]string{
	"":                              "empty",
	"https://example.com/a":         `not a URL: "example.com"`,
	"example.com/path":              `not a URL: "example.com"`,
	"git@example.com":               `not a URL: "example.com"`,
	"192.0.2.1":                     "write a host name",
	"192.0.2.1:80":                  "write a host name",
	"192.0.2.0/24":                  "write a host name",
	"2130706433":                    "write a host name",
	"2001:db8::1":                   "write a host name",
	"[::1]:80":                      "write a host name",
	"a.test, b.test":                "one host in each entry",
	".example.com":                  "*.example.com",
	"*example.com":                  "whole first label",
	"a.*.example.com":               "whole first label",
	"example.com:0":                 "1 to 65535",
	"example.com:65536":             "1 to 65535",
	"example.com:*":                 "1 to 65535",
	"*.":                            "1 to 63",
	":80":                           "1 to 63",
	"a..test":                       "1 to 63",
	"a$b.test":                      "only letters",
	"\xff.test":                     "not a host name",
	strings.Repeat("a", 64):         "1 to 63",
	strings.Repeat("a.", 130) + "b": "at most 253",
	strings.Repeat("a", 10_000):     "longer than 1024",
}

func TestParseEntry(t *testing.T) {
	for text, want := range spellings {
		if got, err := ParseEntry(text); err != nil || got.String() != want {
			t.Errorf("ParseEntry(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range mistakes {
		if _, err := ParseEntry(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseEntry(%.40q): got %v, want an error with %q", text, err, want)
		}
	}
}

func TestListAllows(t *testing.T) {
	list, err := Parse(
		[]string{"a.test", "*.b.test", "ssh.test:22", "*.b.test:8080", "shut.test:22"},
		[]string{"no.b.test", "*.private.b.test", "a.test:80", "shut.test:22"},
	)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]uint16{
		"A.test.": {443}, "x.a.test": nil, "b.test": nil, "xb.test": nil, "x.y.b.test": {80, 443, 8080},
		"no.b.test": nil, "x.no.b.test": {80, 443, 8080}, "x.private.b.test": nil, "ssh.test": {22},
		"shut.test": nil, `x\.b.test`: nil, ".b.test": nil, "*.b.test": nil, "": nil,
	} {
		got := slices.DeleteFunc([]uint16{22, 80, 443, 8080}, func(port uint16) bool { return !list.Allows(name, port) })
		if !slices.Equal(got, want) || list.AllowsName(name) != (want != nil) {
			t.Errorf("%q: ports %v and AllowsName %t, want ports %v", name, got, list.AllowsName(name), want)
		}
	}
	if (List{}).AllowsName("a.test") {
		t.Error("the zero list allows a name")
	}
}

func TestParseRefusesBadLists(t *testing.T) {
	full := slices.Repeat([]string{"a.test"}, MaxEntries)
	if _, err := Parse(full, nil); err != nil {
		t.Error(err)
	}
	for want, deny := range map[string][]string{"limit of 1024": full, `deny: egress entry "a b"`: {"a b"}} {
		if _, err := Parse([]string{"a.test"}, deny); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestCoversAgreesWithAllows(t *testing.T) {
	var texts []string
	for host := range strings.FieldsSeq("* t *.t a.t *.a.t b.t b.a.t *.b.a.t") {
		texts = append(texts, host, host+":22", host+":80", host+":443")
	}
	names := strings.Fields("z t z.t a.t z.a.t b.t b.a.t z.b.a.t")
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
		allow, deny := texts[:random.IntN(9)], texts[9:9+random.IntN(3)]
		list, _ := Parse(allow, deny)
		for _, text := range texts {
			entry, _ := ParseEntry(text)
			grant, _ := Parse([]string{text}, nil)
			want := true
			for _, name := range names {
				for _, port := range []uint16{22, 80, 443} {
					want = want && (!grant.Allows(name, port) || list.Allows(name, port))
				}
			}
			if got := list.Covers(entry); got != want {
				t.Fatalf("allow %q, deny %q: Covers(%s) = %t, want %t", allow, deny, text, got, want)
			}
		}
	}
}

func FuzzParseEntry(f *testing.F) {
	for _, cases := range []map[string]string{spellings, mistakes} {
		for text := range cases {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		entry, err := ParseEntry(text)
		if err != nil {
			return
		}
		if again, err := ParseEntry(entry.String()); err != nil || again != entry {
			t.Fatalf("%q became %q, which reads as %q, %v", text, entry, again, err)
		}
		if list, _ := Parse([]string{text}, nil); !list.Covers(entry) {
			t.Errorf("a list of %q does not cover it", text)
		}
	})
}
