package x11

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/jezek/xgb/randr"
	"github.com/jezek/xgb/xproto"

	"github.com/rigs/rigs/shim/wire"
)

const (
	refreshRate        = 60
	millimetresPerInch = 25.4
	dotsPerInch        = 96
)

// resize gives the first output a mode of that size, and the screen with it.
func (s *session) resize(_ context.Context, size image.Point, _ *wire.Stream) (wire.None, error) {
	defer s.unsettle()
	if err := s.setMode(uint16(size.X), uint16(size.Y)); err != nil {
		return wire.None{}, fmt.Errorf("resize the display: %w", err)
	}
	return wire.None{}, nil
}

func (s *session) setMode(width, height uint16) error {
	// Programs must not see the moment at which the output is off.
	xproto.GrabServer(s.x)
	defer xproto.UngrabServer(s.x)
	resources, err := randr.GetScreenResourcesCurrent(s.x, s.root).Reply()
	if err != nil {
		return err
	}
	if len(resources.Crtcs) == 0 || len(resources.Outputs) == 0 {
		return errors.New("the X server has no output")
	}
	mode, err := s.modeOf(resources.Modes, width, height)
	if err != nil {
		return err
	}
	show := func(mode randr.Mode, outputs []randr.Output) error {
		reply, err := randr.SetCrtcConfig(s.x, resources.Crtcs[0], xproto.TimeCurrentTime, resources.ConfigTimestamp, 0, 0, mode, randr.RotationRotate0, outputs).Reply()
		if err == nil && reply.Status != randr.SetConfigSuccess {
			err = fmt.Errorf("the X server refused with status %d", reply.Status)
		}
		return err
	}
	millimetres := func(pixels uint16) uint32 { return uint32(float64(pixels)*millimetresPerInch/dotsPerInch + 0.5) }
	return errors.Join(
		randr.AddOutputModeChecked(s.x, resources.Outputs[0], mode).Check(),
		show(0, nil),
		randr.SetScreenSizeChecked(s.x, s.root, width, height, millimetres(width), millimetres(height)).Check(),
		show(mode, resources.Outputs[:1]),
	)
}

func (s *session) modeOf(modes []randr.ModeInfo, width, height uint16) (randr.Mode, error) {
	clock := uint32(width) * uint32(height) * refreshRate
	if i := slices.IndexFunc(modes, func(m randr.ModeInfo) bool { return m.Width == width && m.Height == height && m.DotClock == clock }); i >= 0 {
		return randr.Mode(modes[i].Id), nil
	}
	name := fmt.Sprintf("%dx%d_%d", width, height, refreshRate)
	made, err := randr.CreateMode(s.x, s.root, randr.ModeInfo{
		Width: width, HsyncStart: width, HsyncEnd: width, Htotal: width,
		Height: height, VsyncStart: height, VsyncEnd: height, Vtotal: height,
		DotClock: clock, NameLen: uint16(len(name)),
	}, name).Reply()
	if err != nil {
		return 0, err
	}
	return made.Mode, nil
}
