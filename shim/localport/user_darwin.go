package localport

import "net"

// fromThisUser admits all, since macOS has no public call that names a TCP peer's user.
func fromThisUser(*net.TCPConn) bool { return true }
