package main

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"github.com/coder/websocket"
)

// broadcastCommand is the argument that makes this program the bare broadcaster.
const broadcastCommand = "broadcast"

// programme is the frames that a broadcaster sends, over and over.
type programme struct {
	Frames   [][]byte
	Interval time.Duration
}

// broadcast prints its address, and plays the programme on standard input until ctx ends.
func broadcast(ctx context.Context) error {
	var show programme
	if err := gob.NewDecoder(os.Stdin).Decode(&show); err != nil {
		return err
	}
	var viewers sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		frames := make(chan []byte, 1)
		viewers.Store(frames, nil)
		defer viewers.Delete(frames)
		// A context that can end would cost each call a watcher.
		relay(context.WithoutCancel(r.Context()), conn, frames)
	}))
	defer server.Close()
	fmt.Println(server.URL)
	for i, tick := 0, time.Tick(show.Interval); ctx.Err() == nil; i++ {
		<-tick
		for frames := range viewers.Range {
			select {
			case frames.(chan []byte) <- show.Frames[i%len(show.Frames)]:
			default:
			}
		}
	}
	return nil
}

// relay writes frames and discards what it hears, until the viewer leaves.
func relay(ctx context.Context, conn *websocket.Conn, frames <-chan []byte) {
	defer func() { _ = conn.CloseNow() }()
	go func() {
		for _, message, err := conn.Reader(ctx); err == nil; _, message, err = conn.Reader(ctx) {
			_, _ = io.Copy(io.Discard, message) // The next read fails too.
		}
	}()
	for frame := range frames {
		if conn.Write(ctx, websocket.MessageBinary, frame) != nil {
			return
		}
	}
}
