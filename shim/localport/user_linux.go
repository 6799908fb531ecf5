package localport

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

var refusals = rate.Sometimes{Interval: time.Minute}

// users asks the kernel whose a socket is, in the network namespace that it was opened in.
type users struct {
	kernel *os.File
	err    error
}

func openUsers() users {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return users{err: err}
	}
	return users{kernel: os.NewFile(uintptr(fd), "sock_diag")}
}

func (u users) close() { _ = u.kernel.Close() }

// isOwn also admits root, and whoever ran this program through sudo.
func (u users) isOwn(conn *net.TCPConn) bool {
	user, err := u.peerUser(conn)
	if err == nil && user != 0 && user != os.Getuid() && strconv.Itoa(user) != os.Getenv("SUDO_UID") {
		err = fmt.Errorf("it is from user %d, who can use `rig forward` with a token", user)
	}
	if err != nil {
		refusals.Do(func() { slog.Warn("refuse a connection", "address", conn.LocalAddr().String(), "error", err) })
	}
	return err == nil
}

// These are the messages of sock_diag(7).
type (
	socketID struct {
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      uint64
	}
	socketQuery struct {
		unix.NlMsghdr
		Family, Protocol uint8
		_                [6]byte
		ID               socketID
	}
	socketAnswer struct {
		unix.NlMsghdr
		_           [4]byte
		ID          socketID
		_           [12]byte
		User, Inode uint32
	}
)

// peerUser asks for exactly one socket. A listing is slow, and matches only ports.
func (u users) peerUser(conn *net.TCPConn) (int, error) {
	peer, own := conn.RemoteAddr().(*net.TCPAddr).AddrPort(), conn.LocalAddr().(*net.TCPAddr).AddrPort()
	query := socketQuery{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, ID: socketID{Cookie: ^uint64(0)}}
	query.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if peer.Addr().Unmap().Is4() {
		query.Family = unix.AF_INET
	}
	copy(query.ID.Source[:], peer.Addr().Unmap().AsSlice())
	copy(query.ID.Destination[:], own.Addr().Unmap().AsSlice())
	binary.BigEndian.PutUint16(query.ID.SourcePort[:], peer.Port())
	binary.BigEndian.PutUint16(query.ID.DestinationPort[:], own.Port())
	answer, err := u.ask(query)
	// A socket that has closed is said to be root's, or gives way to a listener on its port.
	if err == nil && (answer.Type != query.Type || answer.Inode == 0 || answer.ID.DestinationPort != query.ID.DestinationPort) {
		err = errors.New("the kernel knows no such open socket, or lacks the module tcp_diag")
	}
	if err != nil {
		return 0, fmt.Errorf("find its user: %w", err)
	}
	return int(answer.User), nil
}

func (u users) ask(query socketQuery) (answer socketAnswer, err error) {
	if u.err != nil {
		return answer, u.err
	}
	if err := binary.Write(u.kernel, binary.NativeEndian, query); err != nil {
		return answer, err
	}
	// An error's message is longer than this, since it quotes the query.
	err = binary.Read(u.kernel, binary.NativeEndian, &answer)
	return answer, err
}
