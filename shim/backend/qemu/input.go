package qemu

import (
	"context"
	"fmt"
	"slices"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/guest"
)

var _ backend.Injector = (*machine)(nil)

var buttonNames = map[guest.Button]string{
	guest.LeftButton: "left", guest.MiddleButton: "middle", guest.RightButton: "right",
	guest.BackButton: "side", guest.ForwardButton: "extra",
}

func (i *image) devices() []string {
	if !i.spec.Pack.Recipe.InputDevices {
		return devices
	}
	return slices.Concat(devices, []string{"-device", "virtio-keyboard-device", "-device", "virtio-tablet-device"})
}

// Inject implements backend.Injector.
func (m *machine) Inject(ctx context.Context, events []guest.DeviceEvent) error {
	var list []arguments
	add := func(kind string, data arguments) { list = append(list, arguments{"type": kind, "data": data}) }
	for _, event := range events {
		switch name := buttonNames[event.Button]; {
		case event.Scancode != 0:
			add("key", arguments{"down": event.Down, "key": arguments{"type": "number", "data": event.Scancode}})
		case name != "":
			add("btn", arguments{"down": event.Down, "button": name})
		case event.Button == 0 && max(event.X, event.Y) < guest.TabletUnits:
			add("abs", arguments{"axis": "x", "value": event.X})
			add("abs", arguments{"axis": "y", "value": event.Y})
		default:
			return fmt.Errorf("the input devices cannot make the event %+v", event)
		}
	}
	// An exchange that is cut short leaves the monitor unusable.
	return m.monitor.run(context.WithoutCancel(ctx), command{Execute: "input-send-event", Arguments: arguments{"events": list}})
}
