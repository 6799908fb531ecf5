package localport

import "net"

type users struct{}

func openUsers() users { return users{} }

func (users) close() {}

// isOwn admits all, since macOS has no public call that names a TCP peer's user.
func (users) isOwn(*net.TCPConn) bool { return true }
