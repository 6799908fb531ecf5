package broker

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"
)

// relaySocket carries a WebSocket message by message and uncompressed, so that
// frames cannot split a secret past its mask.
func (t *Tunnel) relaySocket(w http.ResponseWriter, r *http.Request) {
	header := r.Header.Clone()
	header.Del("Sec-WebSocket-Extensions")
	header.Del("Accept-Encoding")
	mask := t.prepare(header)
	client := &http.Client{Transport: t.upstream, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	options := &websocket.DialOptions{HTTPClient: client, HTTPHeader: header}
	for protocol := range strings.SplitSeq(strings.Join(header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if protocol = strings.TrimSpace(protocol); protocol != "" {
			options.Subprotocols = append(options.Subprotocols, protocol)
		}
	}
	address := *r.URL
	address.Scheme, address.Host, address.User = "wss", t.authority(), nil
	server, response, err := websocket.Dial(r.Context(), address.String(), options) //nolint:bodyclose // The library owns it.
	if err != nil && response != nil && response.StatusCode >= http.StatusMultipleChoices {
		// The library keeps only the start of the body, which may end inside a secret.
		http.Error(w, t.Name+" declined the WebSocket", response.StatusCode)
		return
	} else if err != nil {
		t.fail(w, err)
		return
	}
	defer server.CloseNow() //nolint:errcheck // It may have closed already.
	// The server has judged the origin.
	machine, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{mask.text(server.Subprotocol())}, InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer machine.CloseNow() //nolint:errcheck // Likewise.

	var sending sync.WaitGroup
	sending.Go(func() { t.pump(r.Context(), server, machine, newMask(nil, nil)) })
	t.pump(r.Context(), machine, server, mask)
	sending.Wait()
}

// pump copies messages until either side ends, and then closes to as from was.
func (t *Tunnel) pump(ctx context.Context, to, from *websocket.Conn, mask *mask) {
	from.SetReadLimit(-1)
	buffer := make([]byte, t.BufferSize)
	var err error
	for err == nil {
		err = copyMessage(ctx, to, from, mask, buffer)
	}
	if closed, ok := errors.AsType[websocket.CloseError](err); ok {
		_ = to.Close(closed.Code, mask.text(closed.Reason))
	} else {
		_ = to.CloseNow()
	}
}

func copyMessage(ctx context.Context, to, from *websocket.Conn, mask *mask, buffer []byte) error {
	kind, reader, err := from.Reader(ctx)
	if err != nil {
		return err
	}
	writer, err := to.Writer(ctx, kind)
	if err != nil {
		return err
	}
	masked := &maskedWriter{mask: mask, to: writer}
	if _, err := io.CopyBuffer(masked, reader, buffer); err != nil {
		return err
	}
	if err := masked.finish(); err != nil {
		return err
	}
	return writer.Close()
}
