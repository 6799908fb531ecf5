package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"

	"github.com/rigs/rigs/shim/localport"
	"github.com/rigs/rigs/shim/rig"
)

type forwardCmd struct {
	Remote
	Rig   rigID      `arg:"" help:"The terminal's id."`
	Ports []portPair `arg:"" name:"[local:]port" help:"A port of the rig. LOCAL is by default the same if that is free, or else any."`
}

// portPair is [LOCAL:]PORT as an argument.
type portPair struct {
	local, guest uint16
	// exact is set if LOCAL was given.
	exact bool
}

func (p *portPair) UnmarshalText(text []byte) error {
	first, second, exact := strings.Cut(strings.TrimSpace(string(text)), ":")
	if !exact {
		second = first
	}
	local, localErr := strconv.ParseUint(first, 10, 16)
	guest, guestErr := strconv.ParseUint(second, 10, 16)
	if localErr != nil || guestErr != nil || guest == 0 {
		return fmt.Errorf("%q must be PORT or LOCAL:PORT, such as 5173 or 8080:5173", text)
	}
	*p = portPair{uint16(local), uint16(guest), exact}
	return nil
}

func (p portPair) listen() (localport.Listener, error) {
	if p.exact {
		return localport.Loopback(p.local)
	}
	return localport.Prefer(p.local)
}

func (c *forwardCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	if _, err := gateway.Ports(ctx, string(c.Rig)); err != nil {
		return err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for _, pair := range c.Ports {
		listener, err := pair.listen()
		if err != nil {
			return err
		}
		defer listener.Close()
		listener.Accept(func(conn *net.TCPConn) {
			err := gateway.Forward(running, string(c.Rig), pair.guest, conn)
			if err == nil {
				return
			}
			localport.Refuse(conn)
			switch {
			case rig.HasCode(err, rig.RigClosed) || rig.HasCode(err, rig.Unauthenticated):
				stop(err)
			case running.Err() == nil && !errors.Is(err, syscall.ECONNRESET):
				Note("Port %d: %v", pair.guest, err)
			}
		})
		err = g.Print(map[string]uint16{"local_port": listener.Port(), "guest_port": pair.guest},
			fmt.Sprintf("localhost:%d leads to port %d of the rig", listener.Port(), pair.guest))
		if err != nil {
			return err
		}
	}
	if <-running.Done(); ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}
