// Package ports finds the machine's listening TCP ports and their processes.
package ports

import (
	"bufio"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The columns of /proc/net/tcp, and the state of a listening socket.
const (
	addressColumn = 1
	stateColumn   = 3
	ownerColumn   = 7
	inodeColumn   = 9
	listening     = "0A"
)

// relayed holds the addresses that the relay reaches, as a little-endian kernel
// prints them: 0.0.0.0, 127.0.0.1, ::, ::1, and the first two mapped into IPv6.
var relayed = []string{
	"00000000", "0100007F",
	"00000000000000000000000000000000", "00000000000000000000000001000000",
	"0000000000000000FFFF000000000000", "0000000000000000FFFF00000100007F",
}

type socket struct {
	port uint16
	// owner is a user id.
	owner string
	// link is what a descriptor of the socket points to.
	link string
}

// readSockets stops at the first connection, since listeners come first and
// there may be very many connections.
func readSockets(table io.Reader) ([]socket, error) {
	var sockets []socket
	lines := bufio.NewScanner(table)
	for lines.Scan(); lines.Scan(); {
		columns := strings.Fields(lines.Text())
		if len(columns) <= inodeColumn || columns[stateColumn] != listening {
			break
		}
		address, digits, _ := strings.Cut(columns[addressColumn], ":")
		if port, err := strconv.ParseUint(digits, 16, 16); err == nil && slices.Contains(relayed, address) {
			sockets = append(sockets, socket{uint16(port), columns[ownerColumn], "socket:[" + columns[inodeColumn] + "]"})
		}
	}
	return sockets, lines.Err()
}
