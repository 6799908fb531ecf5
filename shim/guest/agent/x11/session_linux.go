package x11

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/damage"
	"github.com/jezek/xgb/randr"
	"github.com/jezek/xgb/shm"
	"github.com/jezek/xgb/xfixes"
	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/wire"
)

const socketPath = "/tmp/.X11-unix/X0"

// session is one connection to the X server. Failures of requests that have no
// reply show at the next that has one.
type session struct {
	x    *xgb.Conn
	root xproto.Window
	// life ends with the connection.
	life    context.Context
	serials *atomic.Uint64
	atoms   sync.Map

	camera  camera
	devices devices
	settler settler
	owner   owner

	// mu guards what events change, in the parts above too.
	mu pace.Monitor
	// pongs holds the pings under way, and whether each was answered.
	pongs map[uint32]bool
	// inboxes take the selection events of each window that is being read into.
	inboxes map[xproto.Window]*inbox
}

func openSession(serials *atomic.Uint64) (*session, error) {
	socket, err := net.Dial("unix", socketPath)
	if err != nil {
		return nil, guest.ErrNoDisplay
	}
	s := &session{serials: serials, pongs: map[uint32]bool{}, inboxes: map[xproto.Window]*inbox{}}
	xgb.Logger.SetOutput(io.Discard)
	if s.x, err = xgb.NewConnNet(newRawFilter(socket, s.sawRaw)); err != nil {
		_ = socket.Close()
		return nil, guest.ErrNoDisplay
	}
	var end context.CancelFunc
	s.life, end = context.WithCancel(context.Background())
	s.root = xproto.Setup(s.x).DefaultScreen(s.x).Root
	for _, step := range []func() error{s.loadExtensions, s.openCamera, s.openDevices, s.openSettler, s.openOwner} {
		if err := step(); err != nil {
			end()
			_ = socket.Close()
			return nil, fmt.Errorf("connect to the X server: %w", err)
		}
	}
	go func() {
		defer end()
		s.dispatch()
	}()
	return s, nil
}

func (s *session) loadExtensions() error {
	if err := errors.Join(shm.Init(s.x), xfixes.Init(s.x), damage.Init(s.x), xtest.Init(s.x), randr.Init(s.x)); err != nil {
		return err
	}
	// These refuse a client that has not said which version it speaks.
	xfixes.QueryVersion(s.x, 4, 0)
	damage.QueryVersion(s.x, 1, 1)
	randr.QueryVersion(s.x, 1, 3)
	// Answers to pings are sent to the root.
	return s.listen(s.root, xproto.EventMaskSubstructureNotify).Check()
}

func (s *session) listen(window xproto.Window, mask uint32) xproto.ChangeWindowAttributesCookie {
	return xproto.ChangeWindowAttributesChecked(s.x, window, xproto.CwEventMask, []uint32{mask})
}

// dispatch handles events until the connection ends.
func (s *session) dispatch() {
	for {
		event, err := s.x.WaitForEvent()
		switch event := event.(type) {
		case nil:
			if err == nil {
				return
			}
		case damage.NotifyEvent:
			s.mu.Change(func() {
				s.camera.damaged = s.camera.damaged || event.Damage == s.camera.damage
				s.settler.drawn = s.settler.drawn || event.Damage == s.settler.damage
			})
		case xfixes.CursorNotifyEvent:
			s.mu.Change(func() { s.camera.cursor = s.serials.Add(1) })
		case xfixes.SelectionNotifyEvent:
			if event.Owner != s.owner.window && event.Owner != xproto.WindowNone {
				s.mu.Change(func() { s.owner.copies++ })
			}
		case xproto.ClientMessageEvent:
			s.sawPong(event)
		case xproto.SelectionRequestEvent:
			s.answer(event)
		case xproto.SelectionNotifyEvent:
			s.deliver(event.Requestor, func(box *inbox) {
				box.answered, box.refused, box.written = true, event.Property == xproto.AtomNone, false
			})
		case xproto.PropertyNotifyEvent:
			if event.State == xproto.PropertyDelete {
				s.continueTransfer(destination{event.Window, event.Atom})
			} else {
				s.deliver(event.Window, func(box *inbox) { box.written = true })
			}
		}
	}
}

var errLate = errors.New("the desktop did not respond in time")

// await returns once met, which runs under mu, is true.
func (s *session) await(ctx context.Context, met func() bool) error {
	if s.mu.Await(ctx, s.life.Done(), met) {
		return nil
	}
	return cmp.Or[error](context.Cause(ctx), guest.ErrNoDisplay)
}

// awaitWithin is await, failing with errLate after limit.
func (s *session) awaitWithin(ctx context.Context, limit time.Duration, met func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errLate)
	defer cancel()
	return s.await(ctx, met)
}

// sync returns once the server has run every request so far.
func (s *session) sync() error {
	_, err := xproto.GetInputFocus(s.x).Reply()
	return err
}

// atom gives AtomNone on a broken connection.
func (s *session) atom(name string) xproto.Atom {
	if known, ok := s.atoms.Load(name); ok {
		return known.(xproto.Atom)
	}
	reply, err := xproto.InternAtom(s.x, false, uint16(len(name)), name).Reply()
	if err != nil {
		return xproto.AtomNone
	}
	s.atoms.Store(name, reply.Atom)
	return reply.Atom
}

// words reads a short property of 32-bit values, and gives none for a missing one.
func (s *session) words(window xproto.Window, property string) []uint32 {
	reply, err := xproto.GetProperty(s.x, false, window, s.atom(property), xproto.AtomAny, 0, 256).Reply()
	if err != nil {
		return nil
	}
	return toWords(reply.Value)
}

func toWords(data []byte) []uint32 {
	words := make([]uint32, len(data)/4)
	for i := range words {
		words[i] = xgb.Get32(data[4*i:])
	}
	return words
}

func (s *session) size() (image.Point, error) {
	geometry, err := xproto.GetGeometry(s.x, xproto.Drawable(s.root)).Reply()
	if err != nil {
		return image.Point{}, fmt.Errorf("measure the display: %w", err)
	}
	return image.Pt(int(geometry.Width), int(geometry.Height)), nil
}

func (s *session) pointer(context.Context, wire.None, *wire.Stream) (guest.PointerState, error) {
	asked := xproto.QueryPointer(s.x, s.root)
	size, sizeErr := s.size()
	reply, err := asked.Reply()
	if err := errors.Join(sizeErr, err); err != nil {
		return guest.PointerState{}, err
	}
	// The display may have shrunk around the pointer.
	return guest.PointerState{At: image.Pt(min(int(reply.RootX), size.X-1), min(int(reply.RootY), size.Y-1)), Display: size}, nil
}
