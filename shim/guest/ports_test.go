package guest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func TestListenersAreNotTrusted(t *testing.T) {
	ask := func(told []Listener) ([]Listener, error) {
		return claimFake(t, wire.Mux{string(ListenersMethod): answer(told, nil)}).Listeners(t.Context())
	}
	got, err := ask([]Listener{{9, strings.Repeat("x", 9000)}, {0, "none"}, {Port, "agent"}, {8, "\x1b[2J\xff\u202e\n"}, {9, "twin"}})
	if diff := cmp.Diff([]Listener{{8, "?[2J???"}, {9, strings.Repeat("x", maxProcessBytes)}}, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	if _, err := ask(make([]Listener, MaxListeners+1)); !rig.HasCode(err, rig.ActionFailed) {
		t.Errorf("too many ports got %v", err)
	}
}
