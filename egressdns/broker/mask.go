package broker

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// mask overwrites spellings of secrets with as many asterisks, so that lengths
// and framing stay true.
type mask struct {
	spellings [][]byte
	longest   int
}

// newMask covers values in their usual encodings, and verbatim texts as they are.
func newMask(values, verbatim []string) *mask {
	all := slices.Clone(verbatim)
	for _, value := range values {
		all = append(all, spellings(value)...)
	}
	slices.Sort(all)
	m := new(mask)
	for _, spelling := range slices.Compact(all) {
		m.spellings, m.longest = append(m.spellings, []byte(spelling)), max(m.longest, len(spelling))
	}
	return m
}

var minimalJSON = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func spellings(value string) []string {
	quoted, _ := json.Marshal(value) // A string always encodes.
	escaped := minimalJSON.Replace(value)
	all := []string{
		value, url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
		string(quoted[1 : len(quoted)-1]), escaped, strings.ReplaceAll(escaped, "/", `\/`),
	}
	// Inside longer base64 a value starts at one of three offsets. These are the
	// digits that depend on it alone.
	for offset := range 3 {
		shifted := append(make([]byte, offset), value...)
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			all = append(all, encoding.EncodeToString(shifted)[(offset*8+5)/6:len(shifted)*8/6])
		}
	}
	return all
}

// cover overwrites out wherever in holds a spelling. They have the same length,
// and are apart so that one match cannot hide another that overlaps it.
func (m *mask) cover(out, in []byte) {
	for _, spelling := range m.spellings {
		for from, covered := 0, 0; ; from++ {
			i := bytes.Index(in[from:], spelling)
			if i < 0 {
				break
			}
			from += i
			for covered = max(covered, from); covered < from+len(spelling); covered++ {
				out[covered] = '*'
			}
		}
	}
}

func (m *mask) text(text string) string {
	out := []byte(text)
	m.cover(out, []byte(text))
	return string(out)
}

func (m *mask) header(header http.Header) {
	for name, fields := range header {
		for i, field := range fields {
			fields[i] = m.text(field)
		}
		// Names lose their letter case on the way, and their text cannot be masked.
		lower := bytes.ToLower([]byte(name))
		if slices.ContainsFunc(m.spellings, func(s []byte) bool { return len(s) <= len(lower) && bytes.Contains(lower, bytes.ToLower(s)) }) {
			delete(header, name)
		}
	}
}

// maskedWriter masks a stream. It holds back the end of an unfinished line,
// whatever that is: were it to hold only what starts a secret, the delay would
// confirm a guess, one character at a time.
type maskedWriter struct {
	mask *mask
	to   io.Writer
	// in is what is held back, and out the same with what is masked so far.
	in, out []byte
}

func (w *maskedWriter) Write(p []byte) (int, error) {
	w.in, w.out = append(w.in, p...), append(w.out, p...)
	w.mask.cover(w.out, w.in)
	safe := len(w.in)
	for safe > 0 && len(w.in)-safe < w.mask.longest-1 && w.in[safe-1] >= ' ' && w.in[safe-1] <= '~' {
		safe--
	}
	return len(p), w.release(safe)
}

// finish writes what was held back. Only a stream that ended whole may call it.
func (w *maskedWriter) finish() error { return w.release(len(w.out)) }

func (w *maskedWriter) release(n int) (err error) {
	if n > 0 {
		_, err = w.to.Write(w.out[:n])
		w.in, w.out = append(w.in[:0], w.in[n:]...), append(w.out[:0], w.out[n:]...)
	}
	return err
}
