package rig

import "time"

// Defaults is what a rig gets when its opener asks for nothing else.
type Defaults struct {
	Size Size
	TTL  time.Duration
	// Idle is how long a rig may go unused before it is parked. It is closed
	// after twice that.
	Idle    time.Duration
	Display *Display
}

// Defaults gives the model's sizes and timers.
func (m Model) Defaults() Defaults {
	d := Defaults{
		Size:    Size{MemoryMB: 4096, VCPUs: 4, DiskMB: 8192},
		TTL:     2 * time.Hour,
		Idle:    15 * time.Minute,
		Display: &Display{Width: 1280, Height: 800},
	}
	switch m.Kind {
	case Terminal:
		d.Size.MemoryMB, d.Size.VCPUs = 512, 2
		d.TTL, d.Idle, d.Display = 8*time.Hour, 45*time.Minute, nil
	case Browser:
		d.Size = Size{MemoryMB: 2560, VCPUs: 2, DiskMB: 4096}
		if m.Engine == Chromium {
			d.Size.MemoryMB = 2048
		}
	case Mobile, IOS:
		d.Display = &Display{Width: 1080, Height: 1920}
	case Desktop:
	}
	return d
}
