package guest

import (
	"context"
	"io"

	"github.com/rigs/rigs/shim/wire"
)

const chunkBytes = 60 << 10 // fits one packet

// ReadFile copies a file to w, with the permissions of User. A relative path
// starts at Home.
func (c *Client) ReadFile(ctx context.Context, request ReadRequest, w io.Writer) (File, error) {
	var received int64
	write := writeTo(w)
	return checkFile(call(ctx, c, ReadFileMethod, request, flow{open: true, sink: func(channel wire.Channel, data []byte) error {
		received += int64(len(data))
		switch {
		case request.Length > 0 && received > request.Length:
			return errMisbehaved("more of a file than was asked for")
		case request.Limit > 0 && received > request.Limit:
			return request.TooLarge()
		}
		return write(channel, data)
	}}))
}

// WriteFile makes a file, and its folders, from all of r. A failure leaves any
// old content as it was; a read of r may then still be under way.
func (c *Client) WriteFile(ctx context.Context, path string, r io.Reader) (File, error) {
	return checkFile(call(ctx, c, WriteFileMethod, path, flow{open: true, source: readFrom(r)}))
}

// CreateFile is WriteFile for a new file: if the name is taken, it uses 2-name,
// 3-name and so on.
func (c *Client) CreateFile(ctx context.Context, path string, r io.Reader) (File, error) {
	return checkFile(call(ctx, c, CreateFileMethod, path, flow{open: true, source: readFrom(r)}))
}

func checkFile(file File, err error) (File, error) {
	if file.Size < 0 {
		return File{}, errMisbehaved("a negative file size")
	}
	file.Path = shorten(file.Path, maxDetailBytes)
	return file, err
}

func writeTo(w io.Writer) wire.Sink {
	return func(channel wire.Channel, data []byte) error {
		if channel != wire.Data {
			return errMisbehaved("data on an unknown channel")
		}
		_, err := w.Write(data)
		return err
	}
}

func readFrom(r io.Reader) func() (wire.Channel, []byte, error) {
	buf := make([]byte, chunkBytes)
	var err error
	return func() (wire.Channel, []byte, error) {
		n := 0
		for n == 0 && err == nil {
			n, err = r.Read(buf)
		}
		switch {
		case n > 0:
			return wire.Data, buf[:n], nil
		case err == io.EOF:
			return 0, nil, errEnd
		}
		return 0, nil, err
	}
}
