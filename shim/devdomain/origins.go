package devdomain

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	"github.com/rigs/rigs/egressdns"
)

var errLongHead = fmt.Errorf("the request's head is over %d bytes", maxHeaderBytes)

// navigates reports whether a request loads a page. No script can add the first
// header, nor the second without a preflight; plain HTTP gets only the second.
func navigates(header http.Header) bool {
	return header.Get("Sec-Fetch-Mode") == "navigate" || header.Get("Upgrade-Insecure-Requests") != ""
}

// checkOrigin keeps outside sites' scripts from the terminal, whose servers
// trust whatever comes from localhost. Navigations pass, as sign-ins return by them.
func (s *Sites) checkOrigin(ctx context.Context, header http.Header) error {
	origin := header.Get("Origin")
	if origin == "" || navigates(header) || header.Get("Sec-Fetch-Site") == "same-origin" {
		return nil
	}
	if page, err := url.Parse(origin); err == nil {
		name := strings.TrimSuffix(page.Hostname(), ".")
		if isLoopback(name) || strings.HasSuffix(name, ".localhost") {
			return nil
		}
		if s.Wants(name) {
			if _, err := s.findRecent(ctx, name); err == nil {
				return nil
			}
		}
	}
	return fmt.Errorf("a page of %.100q may not call the terminal; only its own pages may", origin)
}

func isLoopback(name string) bool { return name == "localhost" || name == "127.0.0.1" }

// screened is a browser's connection, whose bytes are read unchanged, but each
// request only once its head has passed check.
type screened struct {
	egressdns.Stream
	check  func(http.Header) error
	reader *bufio.Reader
	// passed is what is left of the current request.
	passed io.Reader
}

func screen(browser egressdns.Stream, check func(http.Header) error) *screened {
	return &screened{Stream: browser, check: check, reader: bufio.NewReader(browser), passed: http.NoBody}
}

func (c *screened) Read(p []byte) (int, error) {
	for {
		if n, err := c.passed.Read(p); n > 0 {
			return n, nil
		} else if !errors.Is(err, io.EOF) {
			return 0, err
		}
		next, err := c.nextRequest()
		if err != nil {
			return 0, err
		}
		c.passed = next
	}
}

func (c *screened) nextRequest() (io.Reader, error) {
	first, err := c.reader.Peek(1)
	if err != nil {
		return nil, err
	}
	if first[0] < 'A' || first[0] > 'Z' {
		return c.reader, nil // TLS or WebRTC
	}
	head, err := c.readHead()
	if err != nil {
		return nil, err
	}
	// Browsers send addresses that net/http would refuse.
	_, fields, _ := bytes.Cut(head, []byte("\n"))
	parsed, err := textproto.NewReader(bufio.NewReader(bytes.NewReader(fields))).ReadMIMEHeader()
	if err != nil {
		return nil, err
	}
	header := http.Header(parsed)
	if err := c.check(header); err != nil {
		return nil, err
	}
	length, _ := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if header.Get("Upgrade") != "" || header.Get("Transfer-Encoding") != "" {
		length = math.MaxInt64
	}
	return io.MultiReader(bytes.NewReader(head), io.LimitReader(c.reader, length)), nil
}

func (c *screened) readHead() (head []byte, err error) {
	for !bytes.HasSuffix(head, []byte("\r\n\r\n")) {
		line, err := c.reader.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if head = append(head, line...); len(head) > maxHeaderBytes {
			return nil, errLongHead
		}
	}
	return head, nil
}
