package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/ethernet"
)

const (
	rounds = 1500
	// Where a frame's packet, its addresses and its payload start.
	packetAt, addressesAt, payloadAt = 14, 26, 34
)

// flood sends the gate half-open connections, queries and pings, each also
// garbled and cut short. It fails unless the gate then still answers.
func flood(boot guest.Boot) error {
	link, err := net.InterfaceByName(ethernet.Device)
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		port := binary.BigEndian.AppendUint16(nil, uint16(1024+round))
		for protocol, payload := range map[byte][]byte{
			unix.IPPROTO_TCP:  slices.Concat(port, []byte{0, 53, 0, 0, 0, 0, 0, 0, 0, 0, 5 << 4, 2, 0, 0, 0, 0, 0, 0}),
			unix.IPPROTO_UDP:  fmt.Appendf(port, "\x00\x35\x00\x24\x00\x00id\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x05%05d\x04test\x00\x00\x01\x00\x01", round),
			unix.IPPROTO_ICMP: {8, 0, 0, 0, 0, 1, 0, 1},
		} {
			whole := frame(boot, link.HardwareAddr, protocol, payload)
			garbled := slices.Clone(whole)
			garbled[packetAt+random.IntN(addressesAt-packetAt)] = byte(random.Uint32())
			scrambled := slices.Clone(whole)
			scrambled[payloadAt+random.IntN(len(payload))] = byte(random.Uint32())
			for _, data := range [][]byte{whole, garbled, scrambled, whole[:packetAt+random.IntN(len(whole)-packetAt)]} {
				if err := unix.Sendto(socket, data, 0, &unix.SockaddrLinklayer{Ifindex: link.Index}); err != nil && !errors.Is(err, unix.ENOBUFS) {
					return fmt.Errorf("send frame: %w", err)
				}
			}
		}
	}
	_, err = net.LookupHost("unlisted.test.")
	if refusal, ok := errors.AsType[*net.DNSError](err); !ok || !refusal.IsNotFound {
		return fmt.Errorf("the gate did not refuse a look-up: %w", err)
	}
	return nil
}

func frame(boot guest.Boot, from net.HardwareAddr, protocol byte, payload []byte) []byte {
	header := slices.Concat([]byte{0x45, 0, 0, byte(20 + len(payload)), 0, 0, 0, 0, 64, protocol, 0, 0}, boot.Address.Addr().AsSlice(), boot.Gate.AsSlice())
	sum := 0
	for word := range slices.Chunk(header, 2) {
		sum += int(binary.BigEndian.Uint16(word))
	}
	binary.BigEndian.PutUint16(header[10:], ^uint16(sum+sum>>16))
	return slices.Concat([]byte(boot.GateMAC), []byte(from), []byte{8, 0}, header, payload)
}
