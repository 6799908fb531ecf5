package wire

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-yamux/v5"
)

// ErrBroken marks a call whose connection failed, so that nothing is known of
// its outcome. Errors that the callee returned are *rig.Error.
var ErrBroken = errors.New("connection lost")

// Options tune one end of a connection.
type Options struct {
	// MaxMessage bounds each request and result that this end reads.
	MaxMessage int
	// KeepAlive is how often a quiet peer is pinged. Zero suits a peer that may
	// be paused for hours.
	KeepAlive time.Duration
	// Backlog, if set, guards a calling end against its callee. Sessions may share one.
	Backlog *Backlog
}

const (
	maxOpenCalls = 16384
	maxWindow    = 1 << 20
	never        = 100 * 365 * 24 * time.Hour
)

func (o Options) yamux(incoming uint32) *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.MaxIncomingStreams = incoming
	config.MaxStreamWindowSize = maxWindow
	config.MeasureRTTInterval = never
	config.EnableKeepAlive = o.KeepAlive > 0
	if config.EnableKeepAlive {
		config.KeepAliveInterval = o.KeepAlive
	} else {
		config.ConnectionWriteTimeout = never
	}
	return config
}

// patient ignores yamux's deadline of never. A gate's connection would keep a
// timer for it, even once closed.
type patient struct{ net.Conn }

func (patient) SetWriteDeadline(time.Time) error { return nil }

// Session is the calling end of a connection. Its peer cannot make calls.
type Session struct {
	mux        *yamux.Session
	maxMessage int
	// meter is nil without a Backlog.
	meter *meter
}

// NewSession takes over conn.
func NewSession(conn net.Conn, options Options) (*Session, error) {
	s := &Session{maxMessage: options.MaxMessage}
	config := options.yamux(0)
	if !config.EnableKeepAlive {
		conn = patient{conn}
	}
	var memory func() (yamux.MemoryManager, error)
	if options.Backlog != nil {
		s.meter = newMeter(conn, options.Backlog)
		conn, config.ReadBufSize = s.meter, 0
		memory = func() (yamux.MemoryManager, error) { return s.meter, nil }
	}
	var err error
	s.mux, err = yamux.Client(conn, config, memory)
	if err != nil {
		return nil, fmt.Errorf("start session: %w", err)
	}
	return s, nil
}

// Close ends the connection and its calls.
func (s *Session) Close() error { return s.mux.Close() }

// Closed reports whether the connection has ended.
func (s *Session) Closed() bool { return s.mux.IsClosed() }

// Done is closed once the connection has ended.
func (s *Session) Done() <-chan struct{} { return s.mux.CloseChan() }

// sender writes whole frames to a stream from any goroutine.
type sender struct {
	mu     sync.Mutex
	stream *yamux.Stream
}

func (s *sender) write(frames []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.stream.Write(frames); err != nil {
		return fmt.Errorf("%w: %w", ErrBroken, err)
	}
	return nil
}

// Send writes data on a channel. It blocks while the peer is not reading.
func (s *sender) Send(channel Channel, data []byte) error {
	for chunk := range slices.Chunk(data, MaxDataBytes) {
		if err := s.write(appendFrame(make([]byte, 0, headerBytes+len(chunk)), channel, chunk)); err != nil {
			return err
		}
	}
	return nil
}

// Write sends on the Data channel.
func (s *sender) Write(data []byte) (int, error) {
	if err := s.Send(Data, data); err != nil {
		return 0, err
	}
	return len(data), nil
}
