package live

import (
	"encoding/binary"
	"net"
)

// frameMeter reads the sizes of a client's frames as they pass, which the
// WebSocket library does not tell: its own limit is on unpacked messages.
type frameMeter struct {
	net.Conn
	// oversized is called at the header of each frame past maxInboundBytes.
	oversized func()
	header    []byte
	// payload is how much of the current frame is yet to pass.
	payload uint64
}

func (m *frameMeter) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		if m.payload > 0 {
			passed := min(m.payload, uint64(len(rest)))
			m.payload, rest = m.payload-passed, rest[passed:]
			continue
		}
		m.header, rest = append(m.header, rest[0]), rest[1:]
		if size, whole := payloadSize(m.header); whole {
			m.header, m.payload = m.header[:0], size
			if size > maxInboundBytes {
				m.oversized()
			}
		}
	}
	return n, err
}

// payloadSize reads the header of RFC 6455, section 5.2, once it is whole.
// A client's ends in a mask; the library refuses one that does not.
func payloadSize(header []byte) (size uint64, whole bool) {
	const start, mask = 2, 4
	if len(header) < start+mask {
		return 0, false
	}
	switch size, extended := header[1]&0x7f, header[start:len(header)-mask]; {
	case size < 126:
		return uint64(size), true
	case size == 126 && len(extended) == 2:
		return uint64(binary.BigEndian.Uint16(extended)), true
	case len(extended) == 8:
		return binary.BigEndian.Uint64(extended), true
	}
	return 0, false
}
