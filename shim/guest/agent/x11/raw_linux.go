package x11

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
)

// XInput 2's raw events tell of all input, whoever has grabbed it. xgb lacks the
// extension, and cannot read its events, which are longer than others.
const (
	rawKeyPress = 13 + iota
	rawKeyRelease
	rawButtonPress
	rawButtonRelease
	rawMotion

	selectEventsRequest = 46
	queryVersionRequest = 47
	allMasterDevices    = 1

	replyMessage   = 1
	genericMessage = 35
	messageBytes   = 32
	greetingBytes  = 8
)

// rawFilter is a connection to the X server, less its raw events.
type rawFilter struct {
	net.Conn
	in      *bufio.Reader
	saw     func(kind uint16, detail byte)
	greeted bool
	// left is how much of the current message has yet to be read.
	left int
}

func newRawFilter(conn net.Conn, saw func(kind uint16, detail byte)) *rawFilter {
	return &rawFilter{Conn: conn, in: bufio.NewReaderSize(conn, 16<<10), saw: saw}
}

func (f *rawFilter) Read(p []byte) (int, error) {
	for f.left == 0 {
		if err := f.nextMessage(); err != nil {
			return 0, err
		}
	}
	n, err := f.in.Read(p[:min(len(p), f.left)])
	f.left -= n
	return n, err
}

func (f *rawFilter) nextMessage() error {
	head, err := f.in.Peek(messageBytes)
	if err != nil {
		return err
	}
	long := messageBytes + 4*int(xgb.Get32(head[4:]))
	switch {
	case !f.greeted:
		f.greeted, f.left = true, greetingBytes+4*int(xgb.Get16(head[6:]))
	case head[0] == replyMessage:
		f.left = long
	case head[0] == genericMessage:
		f.saw(xgb.Get16(head[8:]), head[16])
		_, err = io.CopyN(io.Discard, f.in, int64(long))
	default:
		f.left = messageBytes
	}
	return err
}

func (s *session) selectRawEvents() error {
	const name = "XInputExtension"
	extension, err := xproto.QueryExtension(s.x, uint16(len(name)), name).Reply()
	if err != nil {
		return err
	}
	send := func(minor byte, replies bool, words ...uint32) *xgb.Cookie {
		request := append([]byte{extension.MajorOpcode, minor, byte(1 + len(words)), 0}, fromWords(words)...)
		cookie := s.x.NewCookie(true, replies)
		s.x.NewRequest(request, cookie)
		return cookie
	}
	const version, oneMask, oneWord, kinds = 2 | 2<<16, 1, 1 << 16, 1<<(rawMotion+1) - 1<<rawKeyPress
	_, err = send(queryVersionRequest, true, version).Reply()
	if err := errors.Join(err, send(selectEventsRequest, false, uint32(s.root), oneMask, allMasterDevices|oneWord, kinds).Check()); err != nil {
		return fmt.Errorf("select raw events: %w", err)
	}
	return nil
}

func fromWords(words []uint32) []byte {
	data := make([]byte, 4*len(words))
	for i, word := range words {
		xgb.Put32(data[4*i:], word)
	}
	return data
}
