package egressdns

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// MTU is the largest IP packet on a link.
const MTU = 65000

// Every machine has the same addresses, because clones share a snapshot. The
// guest is configured statically, with its default route and DNS at GateIP.
var (
	GuestIP     = netip.MustParseAddr("10.0.2.15")
	GateIP      = netip.MustParseAddr("10.0.2.2")
	GuestPrefix = netip.PrefixFrom(GuestIP, 24) // keeps the host bits: 10.0.2.15/24
	GuestMAC    = net.HardwareAddr{0x52, 0x54, 0x00, 0x00, 0x02, 0x0f}
	GateMAC     = net.HardwareAddr{0x52, 0x54, 0x00, 0x00, 0x02, 0x02}
)

// Link carries Ethernet frames to and from one machine. One goroutine may read
// while another writes.
type Link interface {
	// ReadFrame fills buf with the next frame, cutting off what does not fit.
	ReadFrame(buf []byte) (int, error)
	// WriteFrame sends the parts, joined, as one frame.
	WriteFrame(parts ...[]byte) error
	// Close also ends a read or write that is waiting.
	Close() error
}

const (
	lengthSize = 4
	// Small frames are read in batches; most of a large one bypasses the buffer.
	streamBufferSize = 4096
)

type streamLink struct {
	net.Conn
	reader      *bufio.Reader
	readLength  [lengthSize]byte
	writeLength [lengthSize]byte
	vector      net.Buffers
}

// StreamLink speaks the framing of QEMU's `-netdev stream`: a 4-byte big-endian
// length, then the frame.
func StreamLink(conn net.Conn) Link {
	return &streamLink{Conn: conn, reader: bufio.NewReaderSize(conn, streamBufferSize)}
}

func (l *streamLink) ReadFrame(buf []byte) (int, error) {
	if _, err := io.ReadFull(l.reader, l.readLength[:]); err != nil {
		return 0, err
	}
	length := int64(binary.BigEndian.Uint32(l.readLength[:]))
	n, err := io.ReadFull(l.reader, buf[:min(length, int64(len(buf)))])
	if err == nil && int64(n) < length {
		_, err = io.CopyN(io.Discard, l.reader, length-int64(n))
	}
	return n, err
}

func (l *streamLink) WriteFrame(parts ...[]byte) error {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	binary.BigEndian.PutUint32(l.writeLength[:], uint32(length))
	l.vector = append(append(l.vector[:0], l.writeLength[:]), parts...)
	unsent := l.vector
	_, err := unsent.WriteTo(l.Conn)
	return err
}

// Device is a file or socket in non-blocking mode, without which closing it
// would not end a read.
type Device interface {
	io.ReadCloser
	syscall.Conn
}

type packetLink struct{ Device }

// PacketLink carries one frame in each read or write, as a tap device does. Its
// writes may overlap, and fail where they would have to wait.
func PacketLink(device Device) Link { return &packetLink{device} }

func (l *packetLink) ReadFrame(buf []byte) (int, error) { return l.Read(buf) }

func (l *packetLink) WriteFrame(parts ...[]byte) error {
	raw, err := l.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { _, err = unix.Writev(int(fd), parts) }); closed != nil {
		return closed
	}
	return err
}
