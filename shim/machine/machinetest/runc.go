package machinetest

import (
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/backend/runc"
)

// Runc gives the container backend, which runs at native speed and needs root.
func Runc() (backend.Backend, error) {
	agent, err := GuestBinary()
	return runc.New(runc.Config{RunDir: Packs.Path(".test"), GuestBinary: agent}), err
}
