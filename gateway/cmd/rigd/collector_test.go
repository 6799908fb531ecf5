package main

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"gotest.tools/v3/poll"
)

func TestOnlyASmallHeapGetsHeadroom(t *testing.T) {
	t.Setenv("GOGC", "")
	await := func(want func(percent uint64) bool) {
		t.Helper()
		poll.WaitOn(t, func(poll.LogT) poll.Result {
			runtime.GC()
			pace := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			if metrics.Read(pace); !want(pace[0].Value.Uint64()) {
				return poll.Continue("the pace is %d%%", pace[0].Value.Uint64())
			}
			return poll.Success()
		})
	}
	keepHeadroom()
	large := make([]byte, 2*headroom)
	await(func(percent uint64) bool { return percent == 100 })
	runtime.KeepAlive(large)
	await(func(percent uint64) bool { return percent > 100 })
}
