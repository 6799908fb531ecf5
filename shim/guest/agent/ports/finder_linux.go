package ports

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/account"
	"github.com/rigs/rigs/shim/wire"
)

// Finder answers guest.ListenersMethod. The zero Finder is ready.
type Finder struct {
	mu sync.Mutex
	// names holds each socket's process by its link, so that only a new socket
	// costs a walk through every process.
	names map[string]string
}

// List is the handler.
func (f *Finder) List(context.Context, wire.None, *wire.Stream) ([]guest.Listener, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sockets, err := allSockets()
	if err != nil {
		return nil, err
	}
	names, users, others := map[string]string{}, map[string]bool{}, map[string]bool{}
	for _, s := range sockets {
		name, known := f.names[s.link]
		names[s.link] = name
		switch {
		case known || s.port == guest.Port:
		case s.owner == strconv.Itoa(guest.UID):
			users[s.link] = true
		default:
			others[s.link] = true
		}
	}
	nameHolders(others, names)
	if len(users) > 0 {
		// In a container, root may not look into the user's processes.
		restore := account.Assume()
		nameHolders(users, names)
		restore()
	}
	f.names = names

	var listeners []guest.Listener
	for _, s := range sockets {
		listeners = append(listeners, guest.Listener{Port: s.port, Process: names[s.link]})
	}
	listeners = guest.Distinct(listeners)
	return listeners[:min(len(listeners), guest.MaxListeners)], nil
}

func allSockets() (sockets []socket, err error) {
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // The kernel has no IPv6.
		} else if err != nil {
			return nil, err
		}
		found, err := readSockets(table)
		if err := errors.Join(err, table.Close()); err != nil {
			return nil, err
		}
		sockets = append(sockets, found...)
	}
	return sockets, nil
}

// nameHolders notes a process that holds each wanted link. It passes over those
// that end meanwhile, or that it may not read.
func nameHolders(wanted map[string]bool, names map[string]string) {
	if len(wanted) == 0 {
		return
	}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		if link, _ := os.Readlink(descriptor); wanted[link] {
			name, _ := os.ReadFile(filepath.Join(descriptor, "../../comm"))
			names[link] = strings.TrimSpace(string(name))
			if delete(wanted, link); len(wanted) == 0 {
				return
			}
		}
	}
}
