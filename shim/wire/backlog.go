package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"net"
	"sync"

	"github.com/libp2p/go-yamux/v5"

	"github.com/rigs/rigs/shim/rig"
)

// A yamux frame starts:
//
//	version (1) | type (1) | flags (2) | stream (4) | length (4)
//
// and one of the type muxData goes on with that many bytes.
const (
	muxHeaderBytes = 12
	muxData        = 0
	// muxGrowth is the priority at which yamux asks to widen a window.
	muxGrowth = 128
)

const (
	// lightBytes is what a call may hold however full its Backlog is.
	lightBytes = 64 << 10
	// pieceBytes is what a place in a stream's queue costs, which never shrinks.
	pieceBytes = 64
	// fewCalls is how many may be open while a window widens.
	fewCalls = 16
)

var (
	errBacklog   = rig.Errorf(rig.ActionFailed, "the call was cut off, since too much of what the machine has sent is unread; close connections that are not being read")
	errManyCalls = errors.New("too many calls are open")
)

// Backlog bounds the memory taken by what a hostile callee has sent and callers
// have yet to use. Windows alone do not: there is one for each call, and a window
// filled a byte at a time takes dozens of times its size.
type Backlog struct {
	// Limit is the total, in bytes, past which a call that would hold over 64 KiB
	// is cut off.
	Limit int

	mu    sync.Mutex // guards total, and every meter's accounts
	total int
}

// meter is a connection that counts yamux's frames into a Backlog as they are
// read, and drops those that find no room.
type meter struct {
	net.Conn
	backlog  *Backlog
	accounts map[uint32]*account
	reader   *bufio.Reader
	// left is how much of the current frame is unread.
	left int
}

func newMeter(conn net.Conn, backlog *Backlog) *meter {
	return &meter{Conn: conn, backlog: backlog, accounts: map[uint32]*account{}, reader: bufio.NewReader(conn)}
}

func (m *meter) Read(p []byte) (int, error) {
	for m.left == 0 {
		header, err := m.reader.Peek(muxHeaderBytes)
		if err != nil {
			return 0, err
		}
		size := 0
		if header[1] == muxData {
			size = int(binary.BigEndian.Uint32(header[8:]))
		}
		if size == 0 || m.admit(binary.BigEndian.Uint32(header[4:]), size) {
			m.left = muxHeaderBytes + size
		} else if _, err := m.reader.Discard(muxHeaderBytes + size); err != nil {
			return 0, err
		}
	}
	n, err := m.reader.Read(p[:min(len(p), m.left)])
	m.left -= n
	return n, err
}

func (m *meter) admit(stream uint32, size int) bool {
	m.backlog.mu.Lock()
	defer m.backlog.mu.Unlock()
	a := m.accounts[stream]
	if a == nil {
		return false
	}
	places := max(a.places, len(a.pieces)+1)
	if !a.chargeLocked(allocated(size) + (places-a.places)*pieceBytes) {
		return false
	}
	a.pieces, a.places = append(a.pieces, uint32(size)), places
	return true
}

// allocated is what yamux takes for a piece.
func allocated(size int) int { return 1 << bits.Len(uint(size-1)) }

// ReserveMemory implements yamux.MemoryManager. Wide windows are for a few fast
// transfers; hundreds of slow ones would fill the Backlog with them.
func (m *meter) ReserveMemory(_ int, priority uint8) error {
	m.backlog.mu.Lock()
	defer m.backlog.mu.Unlock()
	if priority == muxGrowth && len(m.accounts) > fewCalls {
		return errManyCalls
	}
	return nil
}

func (*meter) ReleaseMemory(int) {}
func (*meter) Done()             {}

// account is one call's share of a Backlog. A nil one counts nothing.
type account struct {
	meter  *meter
	stream *yamux.Stream
	cost   int
	cut    bool
	// pieces are the sizes of those in the stream's queue, of whose first, taken
	// bytes have been read. places is the most that there have been.
	pieces        []uint32
	taken, places int
	// frame is the size of the one that the caller has in hand.
	frame int
}

// open must come before the request is sent, since data that is earlier is dropped.
func (m *meter) open(stream *yamux.Stream) *account {
	if m == nil {
		return nil
	}
	a := &account{meter: m, stream: stream}
	m.backlog.mu.Lock()
	defer m.backlog.mu.Unlock()
	m.accounts[stream.StreamID()] = a
	return a
}

func (a *account) chargeLocked(cost int) bool {
	b := a.meter.backlog
	if !a.cut && cost > 0 && b.total+cost > b.Limit && a.cost+cost > lightBytes {
		a.cut = true
		go func() { _ = a.stream.Reset() }() // It waits for a callee that is not reading.
	}
	if !a.cut {
		a.cost, b.total = a.cost+cost, b.total+cost
	}
	return !a.cut
}

func (a *account) Read(p []byte) (int, error) {
	n, err := a.stream.Read(p)
	a.meter.backlog.mu.Lock()
	defer a.meter.backlog.mu.Unlock()
	for a.taken += n; len(a.pieces) > 0 && a.taken >= int(a.pieces[0]); a.pieces = a.pieces[1:] {
		a.taken -= int(a.pieces[0])
		a.chargeLocked(-allocated(int(a.pieces[0])))
	}
	if a.cut {
		return 0, errBacklog
	}
	return n, err
}

// source gives what a call reads its frames from.
func (a *account) source(stream *yamux.Stream) io.Reader {
	if a == nil {
		return stream
	}
	return a
}

// hold counts a frame of that size in place of the last.
func (a *account) hold(size int) error {
	if a == nil {
		return nil
	}
	a.meter.backlog.mu.Lock()
	defer a.meter.backlog.mu.Unlock()
	if !a.chargeLocked(size - a.frame) {
		return errBacklog
	}
	a.frame = size
	return nil
}

func (a *account) close() {
	if a == nil {
		return
	}
	a.meter.backlog.mu.Lock()
	defer a.meter.backlog.mu.Unlock()
	a.meter.backlog.total -= a.cost
	delete(a.meter.accounts, a.stream.StreamID())
}
