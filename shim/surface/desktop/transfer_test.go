package desktop_test

import (
	"slices"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/surface"
)

func testDragOut(u user) {
	offer := func(uris string) {
		assert.NilError(u.T, u.machine.Guest.OfferSelection(u.Context(), guest.Dragged, guest.Form{Targets: []string{"text/uri-list"}, Content: []byte(uris)}))
	}
	wantDragged := func(when string, want ...string) {
		got, err := u.machine.Driver.(surface.Dragger).Dragged(u.Context())
		if err != nil || !slices.Equal(got, want) {
			u.Errorf("%s: got %q, %v, want %q", when, got, err, want)
		}
	}
	offer("file:///tmp/old\r\n")
	u.do("left_mouse_down", args{"coordinate": []int{640, 400}})
	wantDragged("with what was held at the press")
	offer("# comment\r\nfile:///tmp/a%20b\r\nhttps://site.test/c\r\nfile://other.test/d\r\n")
	wantDragged("during a drag", "/tmp/a b")
	u.do("left_mouse_up", nil)
	wantDragged("after the release")
}
