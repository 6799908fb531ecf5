package ports

import (
	"slices"
	"strings"
	"testing"
)

const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:1435 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 71 1 0 100 0 0 10 0
   1: 0200007F:0050 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 72 1 0 100 0 0 10 0
   2: 0100007F:9C40 0100007F:1435 01 00000000:00000000 00:00000000 00000000  1000        0 73 1 0 100 0 0 10 0
`

func TestOnlyReachableListenersAreRead(t *testing.T) {
	got, err := readSockets(strings.NewReader(table))
	if err != nil || !slices.Equal(got, []socket{{5173, "1000", "socket:[71]"}}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzReadSockets(f *testing.F) {
	f.Add(table)
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := readSockets(strings.NewReader(text)); len(got) > strings.Count(text, "\n") {
			t.Errorf("got %d sockets, more than one a line", len(got))
		}
	})
}
