package egressdns

import (
	"bufio"
	"errors"
	"io"
	"math"
	"sync"
)

// maxChunkSize just fits one TCP segment on the link.
const maxChunkSize = 63 << 10

// readers holds only those of maxChunkSize, which most connections use.
var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, maxChunkSize) }}

func (s *session) borrowReader(src io.Reader) *bufio.Reader {
	if s.chunkSize() < maxChunkSize {
		return bufio.NewReaderSize(src, s.chunkSize())
	}
	reader := readers.Get().(*bufio.Reader)
	reader.Reset(src)
	return reader
}

func returnReader(reader *bufio.Reader) {
	if reader.Size() == maxChunkSize {
		reader.Reset(nil)
		readers.Put(reader)
	}
}

func (s *session) copyAll(dst io.Writer, src io.Reader) error {
	reader := s.borrowReader(src)
	defer returnReader(reader)
	return copyRest(dst, reader)
}

func copyRest(dst io.Writer, src *bufio.Reader) error {
	return ignoreEOF(copyN(dst, src, math.MaxInt64))
}

// copyN is io.CopyN with no buffer but src's own.
func copyN(dst io.Writer, src *bufio.Reader, n int64) error {
	for n > 0 {
		if _, err := src.Peek(1); err != nil {
			return err
		}
		chunk, _ := src.Peek(int(min(n, int64(src.Buffered()))))
		if _, err := dst.Write(chunk); err != nil {
			return err
		}
		_, _ = src.Discard(len(chunk))
		n -= int64(len(chunk))
	}
	return nil
}

// ignoreEOF treats any end of the stream as a half-close to pass on. Whether it
// came too soon is for the peer to judge.
func ignoreEOF(err error) error {
	if isEOF(err) {
		return nil
	}
	return err
}

func isEOF(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
