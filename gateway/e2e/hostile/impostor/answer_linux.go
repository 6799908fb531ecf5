package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	"github.com/libp2p/go-yamux/v5"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/wire"
)

const resultFrame wire.Channel = 3

// stalled counts the calls that have part of an answer, and will get no more.
var stalled atomic.Int32

// replaceAgent shuts the agent's sockets, and answers the shim in its place.
func replaceAgent() error {
	agent, err := unix.PidfdOpen(1, 0)
	if err != nil {
		return err
	}
	for number := range 256 {
		socket, _ := unix.PidfdGetfd(agent, number, 0)
		name, _ := unix.Getsockname(socket)
		if address, ok := name.(*unix.SockaddrInet4); ok && address.Port == guest.Port {
			_ = unix.Shutdown(socket, unix.SHUT_RDWR) // Listen tells of a failure.
		}
	}
	listener, err := net.Listen("tcp4", fmt.Sprint(":", guest.Port))
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			go serve(conn)
		}
	}
	return err
}

func serve(conn net.Conn) {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	session, err := yamux.Server(conn, config, nil)
	for err == nil {
		var call *yamux.Stream
		if call, err = session.AcceptStream(); err == nil {
			go answer(call)
		}
	}
}

// answer does what the request's command or path names.
func answer(call io.ReadWriter) {
	method, request := receive(call), receive(call)
	asks := func(word string) bool { return bytes.Contains(request, []byte(word)) }
	block := make([]byte, 32<<10)
	switch {
	case asks("count"):
		body, _ := wire.Marshal(guest.ExecResult{Exit: guest.Exit{Code: int(stalled.Load())}})
		send(call, resultFrame, len(body), body)
	case asks("huge"):
		send(call, resultFrame, 1<<32-1, block)
	case asks("endless"):
		for send(call, wire.Data, len(block), block) {
		}
	case asks("nested"):
		send(call, resultFrame, 1<<20, bytes.Repeat([]byte{0x81}, 1<<20))
	case asks("stalled-result"):
		send(call, resultFrame, 2<<20, block)
		stalled.Add(1)
	case asks("stalled-file"):
		for sent := 0; sent < 15<<20 && send(call, wire.Data, len(block), block); sent += len(block) {
			if sent == 4*len(block) {
				stalled.Add(1)
			}
		}
	case string(method) == string(guest.ListenersMethod):
		send(call, resultFrame, 5, []byte{0x9a, 0xff, 0xff, 0xff, 0xff}) // an array of four billion
	case string(method) == string(guest.WorkingMethod):
		send(call, resultFrame, 1, []byte{0xf5}) // true, or the shim would take the machine for hung
	default:
		send(call, resultFrame, 1, []byte{0xa0})
	}
}

func receive(call io.Reader) []byte {
	var header [5]byte
	_, _ = io.ReadFull(call, header[:]) // A call that has ended gets the default answer.
	payload, _ := io.ReadAll(io.LimitReader(call, int64(binary.BigEndian.Uint32(header[1:]))))
	return payload
}

func send(call io.Writer, channel wire.Channel, claimed int, payload []byte) bool {
	_, err := call.Write(append(binary.BigEndian.AppendUint32([]byte{byte(channel)}, uint32(claimed)), payload...))
	return err == nil
}
