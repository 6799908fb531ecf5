package egressdns

import (
	"io"
	"net"
	"syscall"
	"testing"
)

func BenchmarkDownload(b *testing.B) {
	r, block := newRig(b, "allowed.test:7"), make([]byte, 1<<20)
	serveEach(r.listen(7), func(conn net.Conn) {
		for err := error(nil); err == nil; {
			_, err = conn.Write(block)
		}
	})
	conn, buf := r.connect("allowed.test", 7), make([]byte, len(block))
	b.SetBytes(int64(len(block)))
	for b.Loop() {
		_, err := io.ReadFull(conn, buf)
		check(b, err)
	}
}

func BenchmarkUpload(b *testing.B) {
	r, block := newRig(b, "allowed.test:7"), make([]byte, 1<<20)
	serveEach(r.listen(7), func(conn net.Conn) { _ = (&session{bufferSize: maxBufferSize}).copyAll(io.Discard, conn) })
	conn := r.connect("allowed.test", 7)
	b.SetBytes(int64(len(block)))
	for b.Loop() {
		_, err := conn.Write(block)
		check(b, err)
	}
}

func BenchmarkConnect(b *testing.B) {
	r := newRig(b, "allowed.test:7")
	serveEach(r.listen(7), func(net.Conn) {})
	address := r.lookup("allowed.test")
	for b.Loop() {
		conn, err := r.tryConnect(address, 7)
		check(b, err)
		readAll(b, conn)
		check(b, conn.Close())
	}
}

func BenchmarkGuestRoundTrip(b *testing.B) {
	r := newRig(b)
	serveEach(r.listenInGuest(7911), echo)
	conn, err := r.gate.DialGuest(b.Context(), 7911)
	check(b, err)
	r.own(conn)
	buf := make([]byte, 1)
	for b.Loop() {
		send(b, conn, "x")
		_, err := conn.Read(buf)
		check(b, err)
	}
}

func BenchmarkNewAndClose(b *testing.B) {
	guard := NewGuard(Config{})
	for b.Loop() {
		gate, err := New(StreamLink(socketPair(b, syscall.SOCK_STREAM)[0]), guard)
		check(b, err)
		check(b, gate.Close())
	}
}
