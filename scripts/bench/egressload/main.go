// Command egressload is both ends of the egress benchmark's traffic. It is built
// static, so that the same program runs in a rig and beside its peer.
//
//	egressload serve HOST:PORT                                 prints its port, and serves until its input ends
//	egressload pages HOST:PORT                                 likewise, but answers GET /SIZE with that many bytes
//	egressload HOST:PORT WORKERS CONNECTIONS UP DOWN HANGUP    prints the nanoseconds that all took
//
// A connection carries its plan, then UP bytes to the server. Only once it has
// them all does the server send DOWN bytes. The client is first to close if
// HANGUP is true, and otherwise the server.
package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const blockSize = 256 << 10

var (
	zeros  = make([]byte, blockSize)
	blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}
)

type plan struct {
	Up, Down int64
	HangUp   bool
}

func main() {
	run := load
	if len(os.Args) == 3 {
		run = serve
	}
	if err := run(); err != nil {
		log.Fatal("egressload: ", err)
	}
}

func serve() error {
	listener, err := net.Listen("tcp", os.Args[2])
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	if os.Args[1] == "pages" {
		go servePages(listener)
	} else {
		go servePlans(listener)
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func servePlans(listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func() {
			defer conn.Close()
			var p plan
			if binary.Read(conn, binary.BigEndian, &p) == nil && receive(conn, p.Up) == nil && send(conn, p.Down) == nil && p.HangUp {
				_ = receive(conn, 1) // It ends with the client's close.
			}
		}()
	}
}

// servePages leaves it to the client to notice an answer of the wrong size.
func servePages(listener net.Listener) {
	server := http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.ParseInt(r.URL.Path[1:], 10, 64)
		w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		_ = send(w, size)
	})}
	log.Fatal("egressload: ", server.Serve(listener))
}

func load() error {
	var host string
	var workers, connections int
	var p plan
	if _, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &host, &workers, &connections, &p.Up, &p.Down, &p.HangUp); err != nil {
		return fmt.Errorf("read arguments: %w", err)
	}
	address, err := net.ResolveTCPAddr("tcp4", host)
	if err != nil {
		return err
	}
	var all errgroup.Group
	start := time.Now()
	for range workers {
		all.Go(func() (err error) {
			for i := 0; i < connections/workers && err == nil; i++ {
				err = exchange(address, p)
			}
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	fmt.Println(time.Since(start).Nanoseconds())
	return nil
}

func exchange(address *net.TCPAddr, p plan) error {
	conn, err := net.DialTCP("tcp4", nil, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := errors.Join(binary.Write(conn, binary.BigEndian, p), send(conn, p.Up), receive(conn, p.Down)); err != nil || p.HangUp {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("the server's close did not arrive"), err)
	}
	return nil
}

func send(conn io.Writer, size int64) (err error) {
	for ; size > 0 && err == nil; size -= blockSize {
		_, err = conn.Write(zeros[:min(size, blockSize)])
	}
	return err
}

func receive(conn net.Conn, size int64) (err error) {
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	for ; size > 0 && err == nil; size -= blockSize {
		_, err = io.ReadFull(conn, block[:min(size, blockSize)])
	}
	return err
}
