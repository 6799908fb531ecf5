package preview

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/gateway/auth"
)

const (
	checkInterval = time.Second
	// stallTimeout bounds each read from a visitor and each write to one.
	stallTimeout = 5 * time.Minute
	probeTimeout = time.Millisecond
	copyBytes    = 64 << 10
)

var copyBuffers = sync.Pool{New: func() any { return new([copyBytes]byte) }}

// visit is one request, which ends with its link or when its visitor leaves.
type visit struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	conn   net.Conn
	// uploading is set until the request's body has been read.
	uploading atomic.Bool

	// mu is held to read from conn, which is another's once released is set.
	mu       sync.Mutex
	released bool
}

func (s *Server) begin(ctx context.Context, c *fasthttp.RequestCtx, p pass) *visit {
	v := &visit{conn: c.Conn()}
	v.ctx, v.cancel = context.WithCancelCause(ctx)
	go func() {
		for {
			select {
			case <-v.ctx.Done():
				return
			case <-time.After(min(checkInterval, time.Until(p.ExpiresAt()))):
			}
			if s.lapsed(v.ctx, p) {
				v.cancel(auth.ErrPreview)
			} else if v.abandoned() {
				v.cancel(net.ErrClosed)
			}
		}
	}()
	return v
}

// lapsed reports whether a link has ended. An outage of Redis does not end it.
func (s *Server) lapsed(ctx context.Context, p pass) bool {
	_, err := s.auth.VerifyPreview(ctx, p.ID, p.credential)
	return errors.Is(err, auth.ErrPreview) || p.Expired()
}

// abandoned reports whether the visitor has left, which the HTTP server would
// notice only at its next write.
func (v *visit) abandoned() bool {
	if v.uploading.Load() {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.released {
		return false
	}
	_ = v.conn.SetReadDeadline(time.Now().Add(probeTimeout))
	if _, err := v.conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	// If that was the start of a pipelined request, it cannot be put back.
	_ = v.conn.Close()
	return true
}

// release returns once the visit no longer reads from conn.
func (v *visit) release() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.released = true
}

func (v *visit) end() {
	v.cancel(nil)
	v.release()
}

func (v *visit) requestBody(c *fasthttp.RequestCtx, length int64) io.ReadCloser {
	body := c.RequestBodyStream()
	if length == 0 || body == nil {
		return http.NoBody
	}
	v.uploading.Store(true)
	// Both the transport and release wait for a read that has begun.
	context.AfterFunc(v.ctx, func() {
		if v.uploading.Load() {
			_ = v.conn.SetReadDeadline(time.Now())
		}
	})
	return io.NopCloser(upload{v, body})
}

// upload is a request's body, which the app may still read while it answers.
type upload struct {
	*visit
	body io.Reader
}

func (u upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.released {
		return 0, net.ErrClosed
	}
	_ = u.conn.SetReadDeadline(time.Now().Add(stallTimeout))
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := u.body.Read(p)
	if errors.Is(err, io.EOF) {
		u.uploading.Store(false)
	}
	return n, err
}

// download is an answer's body. The HTTP server closes it.
type download struct {
	*visit
	body io.ReadCloser
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	if err != nil {
		// With the last bytes, the visitor is free to send its next request.
		d.end()
	}
	// The server's write timeout would otherwise span the whole answer.
	_ = d.conn.SetWriteDeadline(time.Now().Add(stallTimeout))
	return n, err
}

// SupportsBodyWriteTo has the HTTP server call WriteTo, where it would copy 4 KiB at a time.
func (download) SupportsBodyWriteTo() bool { return true }

func (d download) WriteTo(w io.Writer) (int64, error) {
	buffer := copyBuffers.Get().(*[copyBytes]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{d}, buffer[:])
}

func (d download) Close() error {
	d.end()
	return d.body.Close()
}
