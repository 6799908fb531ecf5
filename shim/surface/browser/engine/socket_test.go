package engine_test

import (
	"net/http"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/surface/browser/engine/enginetest"
)

func dial(t *testing.T, reply func([]byte) string) *engine.Socket {
	socket, err := engine.Dial(t.Context(), enginetest.Guest(t, reply), 9222, "/", func(engine.Event) {})
	assert.NilError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func TestAnAnswerOfTooManyItemsIsNotDecoded(t *testing.T) {
	socket := dial(t, func([]byte) string { return `{"id":1,"result":[` + strings.Repeat("0,", bulk.MaxItems) + `0]}` })
	var items []int
	err := socket.Call(t.Context(), engine.Command{Method: "list"}, &items)
	assert.Assert(t, rig.HasCode(err, rig.TooLarge) && items == nil, err)
}

func TestABrowserThatAnswersNothingIsDropped(t *testing.T) {
	read := make(chan struct{}, 1)
	socket := dial(t, func([]byte) string { read <- struct{}{}; return "" })
	for range 20000 {
		socket.Send(engine.Command{Method: "ping"})
		select {
		case <-read:
		case <-socket.Done():
			return
		}
	}
	t.Error("the socket still waits for every answer")
}

func TestABrowsersRedirectIsNotFollowed(t *testing.T) {
	g := enginetest.Serving(t, http.RedirectHandler("http://other.test/", http.StatusFound))
	response, err := engine.HTTPClient(g, 9222).Get("http://127.0.0.1:9222/")
	assert.NilError(t, err)
	defer response.Body.Close()
	assert.Equal(t, response.StatusCode, http.StatusFound)
}
