package devdomain

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rigs/rigs/egressdns"
)

var errOutsider = errors.New("outsider")

type sent struct {
	egressdns.Stream
	io.Reader
}

func (s sent) Read(p []byte) (int, error) { return s.Reader.Read(p) }

func screenText(text string) (string, error) {
	passed, err := io.ReadAll(screen(sent{Reader: iotest.HalfReader(strings.NewReader(text))}, func(header http.Header) error {
		if header.Get("Origin") != "" {
			return errOutsider
		}
		return nil
	}))
	return string(passed), err
}

func TestScreenChecksEveryRequestAndChangesNoByte(t *testing.T) {
	const outsider = "POST / HTTP/1.1\r\norigin: x\r\n\r\n"
	for name, c := range map[string]struct {
		passed, held string
		err          error
	}{
		"a first request":  {"", outsider, errOutsider},
		"a later request":  {"GET /100% HTTP/1.1\r\nCookie: " + strings.Repeat("x", 9000) + "\r\n\r\n", outsider, errOutsider},
		"one after a body": {"PUT / HTTP/1.1\r\nContent-Length: 30\r\n\r\n" + outsider, outsider, errOutsider},
		"a WebSocket":      {"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n" + outsider, "", nil},
		"TLS":              {"\x16\x03\x01" + outsider, "", nil},
		"an endless head":  {"", strings.Repeat("X", 2*maxHeaderBytes), errLongHead},
	} {
		if passed, err := screenText(c.passed + c.held); passed != c.passed || !errors.Is(err, c.err) {
			t.Errorf("%s: passed %.80q and %v, want %.80q and %v", name, passed, err, c.passed, c.err)
		}
	}
}

func FuzzScreen(f *testing.F) {
	f.Add("PUT / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhiGET / HTTP/1.1\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		if passed, _ := screenText(text); !strings.HasPrefix(text, passed) {
			t.Errorf("%q became %q", text, passed)
		}
	})
}
