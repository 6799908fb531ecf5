package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is the least garbage that gathers between collections. A daemon's
	// live heap is so small that it would otherwise collect every few hundred actions.
	headroom = 32 << 20
	// leastHeap is what the runtime reckons with for a heap that is smaller.
	leastHeap = 4 << 20
)

// keepHeadroom sets the collector's pace after each collection, unless GOGC does.
func keepHeadroom() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100, 100*headroom/max(live[0].Value.Uint64(), leastHeap))))
	// The runtime may never clean up an object that is tiny and has no pointer.
	runtime.AddCleanup(new(*byte), func(struct{}) { keepHeadroom() }, struct{}{})
}
