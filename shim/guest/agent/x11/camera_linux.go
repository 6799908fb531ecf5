package x11

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"image"
	"sync"

	"github.com/jezek/xgb/damage"
	"github.com/jezek/xgb/shm"
	"github.com/jezek/xgb/xfixes"
	"github.com/jezek/xgb/xproto"
	"github.com/klauspost/compress/s2"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/raster"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// maxDamageAreas is how many are read one by one. More are read as one.
const maxDamageAreas = 32

// camera reads what was drawn on, and sends the part of it that changed, since
// programs repaint far more than they alter.
type camera struct {
	damage  damage.Damage
	region  xfixes.Region
	segment shm.Seg

	// turn guards shared, sent, out and block.
	turn   sync.Mutex
	shared []byte
	// sent is the screen as the host has it. It is nil after a failure.
	sent  *image.RGBA
	out   *bufio.Writer
	block []byte

	// The session's lock guards these.
	damaged        bool
	serial, cursor uint64
}

func (s *session) openCamera() error {
	c := &s.camera
	c.cursor, c.out = s.serials.Add(1), bufio.NewWriterSize(nil, guest.MaxPixelBlock)
	c.block = make([]byte, s2.MaxEncodedLen(guest.MaxPixelBlock))
	var errs [3]error
	c.damage, errs[0] = s.newDamage()
	c.region, errs[1] = xfixes.NewRegionId(s.x)
	c.segment, errs[2] = shm.NewSegId(s.x)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	xfixes.CreateRegion(s.x, c.region, nil)
	xfixes.SelectCursorInput(s.x, s.root, xfixes.CursorNotifyMaskDisplayCursor)

	// The X server runs as the user, who can read the screen anyway.
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, rig.MaxDisplay.Width*rig.MaxDisplay.Height*raster.PixelBytes, unix.IPC_CREAT|0o666)
	if err != nil {
		return fmt.Errorf("make shared memory: %w", err)
	}
	defer func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) }()
	if c.shared, err = unix.SysvShmAttach(id, 0, 0); err != nil {
		return fmt.Errorf("map shared memory: %w", err)
	}
	context.AfterFunc(s.life, func() {
		c.turn.Lock()
		defer c.turn.Unlock()
		_ = unix.SysvShmDetach(c.shared)
		c.shared = nil
	})
	return shm.AttachChecked(s.x, c.segment, uint32(id), false).Check()
}

// newDamage tells once of drawing, and again after each Subtract.
func (s *session) newDamage() (damage.Damage, error) {
	id, err := damage.NewDamageId(s.x)
	if err == nil {
		damage.Create(s.x, id, xproto.Drawable(s.root), damage.ReportLevelNonEmpty)
	}
	return id, err
}

func (s *session) capture(_ context.Context, have uint64, stream *wire.Stream) (guest.Shot, error) {
	c := &s.camera
	c.turn.Lock()
	defer c.turn.Unlock()
	if have != c.serial {
		c.sent = nil
	}
	c.out.Reset(packer{stream, c.block})
	areas, err := s.expose()
	if _, resized := errors.AsType[xproto.MatchError](err); resized {
		c.sent = nil
		areas, err = s.expose()
	}
	if err != nil {
		c.sent = nil
		return guest.Shot{}, err
	}
	if len(areas) > 0 {
		s.mu.Change(func() { c.serial = s.serials.Add(1) })
	}
	return guest.Shot{Serial: c.serial, Size: c.sent.Rect.Max, Areas: areas}, c.out.Flush()
}

// packer sends each write as one S2 block.
type packer struct {
	stream *wire.Stream
	block  []byte
}

func (p packer) Write(pixels []byte) (int, error) {
	return len(pixels), p.stream.Send(wire.Data, s2.Encode(p.block, pixels))
}

// expose brings sent up to date, writes the pixels that changed to out, and gives their areas.
func (s *session) expose() ([]image.Rectangle, error) {
	c := &s.camera
	screen, areas, err := s.takeDamage()
	if err != nil {
		return nil, err
	}
	whole := c.sent == nil || c.sent.Rect != screen
	if whole {
		c.sent, areas = image.NewRGBA(screen), []image.Rectangle{screen}
	}
	parts, err := s.read(areas)
	if err != nil {
		return nil, err
	}
	var changed []image.Rectangle
	for _, part := range parts {
		changes := areas
		if !whole {
			changes = raster.Changes(c.sent, part)
		}
		for _, area := range changes {
			for y := area.Min.Y; y < area.Max.Y; y++ {
				row := raster.Row(c.sent, area, y)
				copy(row, raster.Row(part, area, y))
				_, _ = c.out.Write(row) // Flush tells
			}
		}
		changed = append(changed, changes...)
	}
	return changed, nil
}

// takeDamage gives what was drawn on since it was last called.
func (s *session) takeDamage() (screen image.Rectangle, areas []image.Rectangle, err error) {
	c := &s.camera
	s.mu.Change(func() { c.damaged = false })
	damage.Subtract(s.x, c.damage, xfixes.RegionNone, c.region)
	asked := xfixes.FetchRegion(s.x, c.region)
	if screen.Max, err = s.size(); err != nil {
		return screen, nil, err
	}
	if screen.Dx() > rig.MaxDisplay.Width || screen.Dy() > rig.MaxDisplay.Height {
		return screen, nil, fmt.Errorf("the display is larger than %d×%d; use set_display", rig.MaxDisplay.Width, rig.MaxDisplay.Height)
	}
	region, err := asked.Reply()
	if err != nil {
		return screen, nil, fmt.Errorf("read damage: %w", err)
	}
	if len(region.Rectangles) > maxDamageAreas {
		region.Rectangles = []xproto.Rectangle{region.Extents}
	}
	for _, r := range region.Rectangles {
		if area := image.Rect(0, 0, int(r.Width), int(r.Height)).Add(image.Pt(int(r.X), int(r.Y))).Intersect(screen); !area.Empty() {
			areas = append(areas, area)
		}
	}
	return screen, areas, nil
}

// read gives pictures of areas that do not overlap, in the shared memory.
func (s *session) read(areas []image.Rectangle) ([]*image.RGBA, error) {
	const allPlanes = 1<<32 - 1
	c, offset := &s.camera, 0
	if c.shared == nil {
		return nil, guest.ErrNoDisplay
	}
	parts, asked := make([]*image.RGBA, len(areas)), make([]shm.GetImageCookie, len(areas))
	for i, area := range areas {
		parts[i] = &image.RGBA{Pix: c.shared[offset:], Stride: area.Dx() * raster.PixelBytes, Rect: area}
		asked[i] = shm.GetImage(s.x, xproto.Drawable(s.root), int16(area.Min.X), int16(area.Min.Y), uint16(area.Dx()), uint16(area.Dy()),
			allPlanes, xproto.ImageFormatZPixmap, c.segment, uint32(offset))
		offset += raster.Pixels(area) * raster.PixelBytes
	}
	for _, cookie := range asked {
		if _, err := cookie.Reply(); err != nil {
			return nil, fmt.Errorf("read the screen: %w", err)
		}
	}
	return parts, nil
}

func (s *session) awaitChange(ctx context.Context, seen guest.Seen, _ *wire.Stream) (*guest.Change, error) {
	var serial, copies uint64
	err := s.await(ctx, func() bool {
		serial, copies = s.camera.cursor, s.owner.copies
		return s.camera.damaged || s.camera.serial != seen.Shot || serial != seen.Cursor || copies != seen.Copies
	})
	if err != nil || serial == seen.Cursor && copies == seen.Copies {
		return nil, err
	}
	shape, err := xfixes.GetCursorImage(s.x).Reply()
	if err != nil {
		return nil, fmt.Errorf("read the cursor: %w", err)
	}
	size := image.Pt(min(int(shape.Width), guest.MaxCursorSide), min(int(shape.Height), guest.MaxCursorSide))
	cursor := guest.Cursor{Serial: serial, Size: size, Hot: image.Pt(min(int(shape.Xhot), size.X-1), min(int(shape.Yhot), size.Y-1))}
	for y := range size.Y {
		for _, argb := range shape.CursorImage[y*int(shape.Width):][:size.X] {
			cursor.Pixels = append(cursor.Pixels, byte(argb>>16), byte(argb>>8), byte(argb), byte(argb>>24))
		}
	}
	return &guest.Change{Cursor: cursor, Copies: copies}, nil
}
