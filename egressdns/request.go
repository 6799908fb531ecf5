package egressdns

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	maxHeadSize  = 60 << 10
	maxHeadLines = 1000
)

var (
	errMalformed    = &refusal{reason: "port 80 carries only well-formed HTTP/1 requests"}
	errHeadTooLarge = &refusal{reason: "the request's headers exceed 60 KiB or 1000 lines"}
	errNoHost       = &refusal{reason: "the request has no Host header"}
)

// request is an HTTP request's head that has passed inspection.
type request struct {
	head      []byte // as it is to be sent on
	method    string
	bodySize  int64 // -1 if chunked
	websocket bool
}

// readRequest reads the head of a request for name. It refuses whatever a
// server might frame or route differently than net/http does.
func readRequest(src *bufio.Reader, name string) (*request, error) {
	if err := seekMethod(src); err != nil {
		return nil, err
	}
	lines, err := readLines(src)
	if err != nil {
		return nil, err
	}
	fields, kept, err := parseFields(lines[1:])
	if err != nil {
		return nil, err
	}
	head := joinLines(append(lines[:1], kept...))
	// Browsers send stray percent signs in paths, which net/http would refuse.
	tolerable := bytes.ReplaceAll(head, []byte("%"), []byte("!"))
	parsed, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(tolerable), len(head)))
	if err != nil || parsed.ProtoMajor != 1 || parsed.URL.Opaque != "" || parsed.URL.User != nil || parsed.URL.Scheme != "" && parsed.URL.Host == "" {
		return nil, errMalformed
	}
	if fields["Transfer-Encoding"] != nil && (fields["Content-Length"] != nil || parsed.ContentLength != -1) {
		return nil, errMalformed
	}
	if fields.Get("Host") == "" {
		return nil, errNoHost
	}
	// These differ when the target is a whole URL, or CONNECT's authority.
	for _, host := range []string{parsed.Host, fields.Get("Host")} {
		if host = strings.TrimSuffix(host, ":80"); !sameName(host, name) {
			return nil, &refusal{name: host, reason: "the HTTP Host differs from the name dialled, " + name}
		}
	}
	return &request{head: head, method: parsed.Method, bodySize: parsed.ContentLength, websocket: fields["Upgrade"] != nil}, nil
}

// seekMethod skips the spare line end that some clients put after a body. It
// refuses a binary protocol at once, as that may never end a line.
func seekMethod(src *bufio.Reader) error {
	for {
		next, err := src.ReadByte()
		switch {
		case err != nil:
			return err
		case httpguts.IsTokenRune(rune(next)):
			return src.UnreadByte()
		case next != '\r' && next != '\n':
			return errMalformed
		}
	}
}

// readLines reads up to a blank line, which it leaves out, as it does line ends.
func readLines(src *bufio.Reader) (lines []string, err error) {
	for size := 0; ; {
		raw, err := readLine(src, maxHeadSize-size)
		if size += len(raw); size > maxHeadSize || len(lines) > maxHeadLines {
			return nil, errHeadTooLarge
		}
		line := strings.TrimSuffix(strings.TrimSuffix(string(raw), "\n"), "\r")
		switch {
		case !httpguts.ValidHeaderFieldValue(line): // has control characters
			return nil, errMalformed
		case err != nil:
			return nil, err
		case line == "":
			return lines, nil
		}
		lines = append(lines, line)
	}
}

// readLine stops at a line end, or once it has more than limit bytes.
func readLine(src *bufio.Reader, limit int) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull) && len(line) <= limit; {
		var part []byte
		part, err = src.ReadSlice('\n')
		line = append(line, part...)
	}
	return line, err
}

// joinLines ends every line with CRLF, the one ending that all servers agree on.
func joinLines(lines []string) []byte {
	var text []byte
	for _, line := range lines {
		text = append(append(text, line...), "\r\n"...)
	}
	return append(text, "\r\n"...)
}

// parseFields drops offers to upgrade to anything but WebSocket: h2c would let
// the guest name other hosts unseen. Clients carry on in HTTP/1.1.
func parseFields(lines []string) (fields http.Header, kept []string, err error) {
	fields = http.Header{}
	for _, line := range lines {
		key, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(key) {
			return nil, nil, errMalformed
		}
		value = strings.Trim(value, " \t")
		if strings.EqualFold(key, "Upgrade") && !strings.EqualFold(value, "websocket") {
			continue
		}
		fields.Add(key, value)
		kept = append(kept, line)
	}
	return fields, kept, nil
}

// forward sends the head, then copies the body from src.
func (r *request) forward(dst io.Writer, src *bufio.Reader) error {
	if _, err := dst.Write(r.head); err != nil {
		return err
	}
	r.head = nil // A connection can last far longer than its head is needed.
	if r.bodySize >= 0 {
		return copyN(dst, src, r.bodySize)
	}
	// Chunks are encoded afresh, so the server cannot see other boundaries.
	chunks := httputil.NewChunkedWriter(dst)
	if _, err := io.Copy(chunks, httputil.NewChunkedReader(src)); err != nil {
		if isEOF(err) || errors.As(err, new(*net.OpError)) {
			return err
		}
		return errMalformed
	}
	lines, err := readLines(src)
	if err != nil {
		return err
	}
	trailers, lines, err := parseFields(lines)
	if err != nil || trailers["Host"] != nil {
		return errMalformed
	}
	if err := chunks.Close(); err != nil {
		return err
	}
	_, err = dst.Write(joinLines(lines))
	return err
}
