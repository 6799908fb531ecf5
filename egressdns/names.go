package egressdns

import (
	"math/rand/v2"
	"net/netip"
	"sync"
)

const (
	// Made-up addresses come from 28.0.0.0/8. It counts as public, so browsers
	// do not treat sites as local, yet it holds no public service, and container
	// networks and VPNs in a guest do not pick it.
	madeUpNetwork = 28
	madeUpCount   = 1 << 24
	maxNames      = 8192
)

// nameTable gives each name an address of its own. No address is issued twice,
// so one that a guest cached for a forgotten name leads nowhere.
type nameTable struct {
	mu        sync.Mutex
	addresses *lru[string, netip.Addr]
	names     map[netip.Addr]string
	// A random start keeps a restored guest's cache, filled by another gate,
	// away from the addresses that this one issues.
	start  uint32
	issued uint32
}

func newNameTable() *nameTable {
	return &nameTable{
		addresses: newLRU[string, netip.Addr](maxNames),
		names:     map[netip.Addr]string{},
		start:     rand.Uint32N(madeUpCount),
	}
}

// addressOf fails only when every address has been issued.
func (t *nameTable) addressOf(name string) (netip.Addr, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if address, ok := t.addresses.get(name); ok {
		return address, true
	}
	if t.issued == madeUpCount {
		return netip.Addr{}, false
	}
	n := t.start + t.issued
	t.issued++
	address := netip.AddrFrom4([4]byte{madeUpNetwork, byte(n >> 16), byte(n >> 8), byte(n)})
	delete(t.names, t.addresses.add(name, address))
	t.names[address] = name
	return address, true
}

func (t *nameTable) nameOf(address netip.Addr) (string, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name, ok := t.names[address]
	if ok {
		t.addresses.get(name) // A name in use stays in the table.
	}
	return name, ok
}
