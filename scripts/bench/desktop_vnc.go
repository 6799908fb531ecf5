package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"io"
	"net"
	"time"
)

// The numbers of the RFB protocol.
const (
	rfbVersion = "RFB 003.008\n"

	rfbSetPixelFormat, rfbSetEncodings, rfbRequestUpdate, rfbKey, rfbPointer uint8 = 0, 2, 3, 4, 5
	rfbUpdate, rfbBell, rfbCutText, rfbContinuous, rfbFence                  uint8 = 0, 2, 3, 150, 248

	rfbCopyRect, rfbTight, rfbLastRect, rfbCursor, rfbFences, rfbContinuousUpdates int32 = 1, 7, -224, -239, -312, -313
	// These are noVNC's defaults. Quality 6 is a JPEG quality of 79, and ours is 80.
	rfbQuality6, rfbCompression2 int32 = -32 + 6, -256 + 2
)

// vncClient asks for what noVNC does: Tight, copied rectangles, a local cursor
// and, where the server has them, continuous updates.
type vncClient struct {
	*deskViewer
	conn       net.Conn
	in         rfbReader
	tight      tightDecoder
	size       [2]uint16
	continuous bool
}

// rfbReader keeps its first failure, and gives zeros after it.
type rfbReader struct {
	from io.Reader
	err  error
}

func (r *rfbReader) bytes(n int) []byte {
	data := make([]byte, n)
	if r.err == nil {
		_, r.err = io.ReadFull(r.from, data)
	}
	return data
}

// number reads n bytes, big-endian.
func (r *rfbReader) number(n int) (value int) {
	for _, b := range r.bytes(n) {
		value = value<<8 | int(b)
	}
	return value
}

func (r *rfbReader) point() image.Point { return image.Pt(r.number(2), r.number(2)) }

// watchVNC connects to a server in the rig's network namespace. With no quality, no JPEG is sent.
func watchVNC(ctx context.Context, name string, d desk, port string, quality ...int32) (*deskViewer, error) {
	c := &vncClient{deskViewer: newDeskViewer(name, d)}
	dial := func() (err error) {
		c.conn, err = c.dial(ctx, net.JoinHostPort(loopback.String(), port))
		return err
	}
	if err := until(ctx, func() error { return d.inside(dial) }, 100*time.Millisecond); err != nil {
		return nil, err
	}
	c.in.from = bufio.NewReaderSize(c.conn, 64<<10)
	if err := c.greet(append([]int32{rfbCopyRect, rfbTight, rfbCompression2, rfbLastRect, rfbCursor, rfbFences, rfbContinuousUpdates}, quality...)); err != nil {
		return nil, fmt.Errorf("greet %s: %w", name, err)
	}
	c.press = func(letter byte) error {
		return c.send(rfbKey, [3]uint8{1}, uint32(letter), rfbKey, [3]uint8{}, uint32(letter))
	}
	at := [2]uint16{pointerX, pointerY}
	c.wheel = func() error {
		const wheelDown uint8 = 1 << 4
		return c.send(rfbPointer, wheelDown, at, rfbPointer, uint8(0), at)
	}
	go c.follow(c.receive)
	// A server paints the pointer in for a client that has not put it where it is.
	return c.deskViewer, c.send(rfbPointer, uint8(0), at)
}

func (c *vncClient) send(fields ...any) (err error) {
	var message []byte
	for _, field := range fields {
		if message, err = binary.Append(message, binary.BigEndian, field); err != nil {
			return err
		}
	}
	_, err = c.conn.Write(message)
	return err
}

func (c *vncClient) greet(encodings []int32) error {
	const noPassword, shared uint8 = 1, 1
	c.in.bytes(len(rfbVersion))
	err := c.send([]byte(rfbVersion))
	c.in.bytes(c.in.number(1))
	err = errors.Join(err, c.send(noPassword))
	c.in.bytes(4)
	err = errors.Join(err, c.send(shared))
	size := c.in.point()
	c.in.bytes(16)
	c.in.bytes(c.in.number(4))
	c.screen, c.size = image.NewRGBA(image.Rectangle{Max: size}), [2]uint16{uint16(size.X), uint16(size.Y)}
	rgbx := [16]uint8{32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 0, 8, 16}
	return errors.Join(err, c.in.err, c.send(rfbSetPixelFormat, [3]uint8{}, rgbx, rfbSetEncodings, uint8(0), uint16(len(encodings)), encodings),
		c.send(rfbRequestUpdate, false, uint32(0), c.size))
}

// receive takes one message.
func (c *vncClient) receive() (err error) {
	switch kind := uint8(c.in.number(1)); kind {
	case rfbUpdate:
		c.in.bytes(1)
		if err = c.draw(c.update); err == nil && !c.continuous {
			err = c.send(rfbRequestUpdate, true, uint32(0), c.size)
		}
	case rfbBell:
	case rfbCutText:
		c.in.bytes(3)
		c.in.bytes(c.in.number(4))
	case rfbContinuous:
		c.continuous, err = true, c.send(rfbContinuous, true, uint32(0), c.size)
	case rfbFence:
		const blockBeforeAndAfter = 3
		c.in.bytes(3)
		flags, payload := c.in.number(4), c.in.bytes(c.in.number(1))
		err = c.send(rfbFence, [3]uint8{}, uint32(flags&blockBeforeAndAfter), uint8(len(payload)), payload)
	default:
		err = fmt.Errorf("message %d is unknown", kind)
	}
	return errors.Join(err, c.in.err)
}

func (c *vncClient) update() error {
	for range c.in.number(2) {
		at, size := c.in.point(), c.in.point()
		switch area, encoding := (image.Rectangle{at, at.Add(size)}), int32(c.in.number(4)); encoding {
		case rfbLastRect:
			return nil
		case rfbCursor:
			c.in.bytes((size.X*4 + (size.X+7)/8) * size.Y)
		case rfbCopyRect:
			draw.Draw(c.screen, area, c.screen, c.in.point(), draw.Src) //nolint:gocritic // a copy within one picture
		case rfbTight:
			picture, err := c.tight.decode(&c.in, size)
			if err != nil {
				return err
			}
			draw.Draw(c.screen, area, picture, image.Point{}, draw.Src)
		default:
			return fmt.Errorf("encoding %d was not asked for", encoding)
		}
	}
	return nil
}
