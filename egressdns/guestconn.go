package egressdns

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"
)

const (
	// The send buffer counts bytes, but each queued write costs the stack about
	// a kilobyte more. So small writes go in batches, and a batch starts only
	// when the one before last has arrived.
	smallWriteSize      = 4096
	smallWritesPerBatch = 64
	// A guest forgets a connection that it has closed without telling anyone;
	// probes find out.
	orphanProbeDelay = time.Minute
)

// knock is a SYN from the guest that awaits its answer.
type knock struct {
	request  *tcp.ForwarderRequest
	answered bool
}

func (k *knock) refuseIfUnanswered() {
	if !k.answered {
		k.request.Complete(true)
	}
}

// accept completes the handshake. The connection is reset when the session
// ends, and ends the session if the guest resets it.
func (k *knock) accept(s *session) (guestStream, error) {
	conn := &guestConn{bufferSize: int64(s.bufferSize), ended: make(chan struct{})}
	endpoint, err := k.request.CreateEndpoint(&conn.events)
	if err != nil {
		return nil, fmt.Errorf("accept connection: %s", err)
	}
	k.answered = true
	k.request.Complete(false)

	conn.TCPConn, conn.endpoint = gonet.NewTCPConn(&conn.events, endpoint), endpoint
	conn.setSendBuffer(conn.bufferSize)
	endpoint.SocketOptions().SetReceiveBufferSize(conn.bufferSize, true)
	onEnd := sync.OnceFunc(func() {
		close(conn.ended)
		if !conn.writeClosed.Load() {
			s.cancel()
		}
	})
	conn.events.EventRegister(new(waiter.NewFunctionEntry(waiter.EventHUp, func(waiter.EventMask) { onEnd() })))
	if endpoint.Readiness(waiter.EventHUp)&waiter.EventHUp != 0 {
		onEnd()
	}
	conn.detach = context.AfterFunc(s.ctx, endpoint.Abort)
	conn.ctx = s.ctx
	return conn, nil
}

// guestConn is the gate's end of a connection that the guest opened.
type guestConn struct {
	*gonet.TCPConn
	endpoint   tcpip.Endpoint
	events     waiter.Queue
	ctx        context.Context
	detach     func() bool
	bufferSize int64

	ended       chan struct{} // closed once the stack is done with the connection
	writeClosed atomic.Bool
	smallWrites int // in this batch
	batchBytes  int64
}

func (c *guestConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if errors.Is(err, io.EOF) && !c.writeClosed.Load() {
		_ = c.endpoint.SetSockOpt(new(tcpip.KeepaliveIdleOption(orphanProbeDelay)))
		c.endpoint.SocketOptions().SetKeepAlive(true)
	}
	return n, err
}

func (c *guestConn) Write(p []byte) (int, error) {
	if len(p) < smallWriteSize {
		c.smallWrites++
	}
	if c.smallWrites > smallWritesPerBatch {
		c.awaitBacklog(c.batchBytes)
		c.smallWrites, c.batchBytes = 0, 0
	}
	c.batchBytes = min(c.batchBytes+int64(len(p)), c.bufferSize)
	return c.TCPConn.Write(p)
}

func (c *guestConn) Flush() { c.awaitBacklog(0) }

// awaitBacklog waits until about size bytes or fewer are unacknowledged. The
// stack tells only when a send buffer has room, so this shrinks the buffer.
func (c *guestConn) awaitBacklog(size int64) {
	entry, writable := waiter.NewChannelEntry(waiter.WritableEvents | waiter.EventHUp)
	c.events.EventRegister(&entry)
	defer c.events.EventUnregister(&entry)
	c.setSendBuffer(size + 2) // Writers wake at half, which must not round to zero.
	defer c.setSendBuffer(c.bufferSize)
	for c.endpoint.Readiness(waiter.WritableEvents)&waiter.WritableEvents == 0 {
		select {
		case <-writable:
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *guestConn) setSendBuffer(size int64) {
	c.endpoint.SocketOptions().SetSendBufferSize(size, true)
}

func (c *guestConn) CloseWrite() error {
	c.writeClosed.Store(true)
	return c.TCPConn.CloseWrite()
}

// Close waits for the stack to let go, so that a connection counts against the
// limit for as long as it holds memory.
func (c *guestConn) Close() error {
	if c.ctx.Err() != nil {
		c.endpoint.Abort() // A plain close could get in first and look like a clean end.
	}
	c.writeClosed.Store(true)
	c.endpoint.Close()
	select {
	case <-c.ended:
		c.detach()
	case <-c.ctx.Done():
	}
	return nil
}
