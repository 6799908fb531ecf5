package guest

import (
	"context"
	"errors"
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

// CreateFiles makes new files in a folder from the frames that next gives up to
// io.EOF, as CreateFilesMethod says. After a failure next may still be running.
func (c *Client) CreateFiles(ctx context.Context, folder string, next func() (wire.Channel, []byte, error)) ([]File, error) {
	names, sent := 0, make(chan struct{})
	files, err := call(ctx, c, CreateFilesMethod, folder, flow{open: true, source: func() (wire.Channel, []byte, error) {
		channel, data, err := next()
		if errors.Is(err, io.EOF) {
			close(sent)
			err = errEnd
		} else if channel == wire.Part {
			names++
		}
		return channel, data, err
	}})
	if err != nil {
		return nil, err
	}
	select {
	case <-sent:
	default:
		return nil, errMisbehaved("an answer before it had the files")
	}
	if len(files) != names {
		return nil, errMisbehaved("the wrong number of files")
	}
	for i, file := range files {
		if files[i], err = checkFile(file, nil); err != nil {
			return nil, err
		}
	}
	return files, nil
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
