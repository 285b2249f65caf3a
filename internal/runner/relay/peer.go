package relay

import (
	"net"
	"sync/atomic"
	"syscall"

	"github.com/lota-operator/lota/internal/runner/pool"
)

// doorkeeper accepts connections from one process group. A socket's mode cannot keep
// other operations out, since all run as one user, and most kernels' Landlock does not cover sockets.
type doorkeeper struct {
	*net.UnixListener
	group int
}

func (d doorkeeper) Accept() (net.Conn, error) {
	for {
		conn, err := d.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if d.admits(conn) {
			return &connection{Conn: conn, caller: &caller{Addr: conn.LocalAddr()}}, nil
		}
		_ = conn.Close()
	}
}

func (d doorkeeper) admits(conn *net.UnixConn) (admitted bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // if it fails, nobody is admitted
		if pid, err := peerPID(int(fd)); err == nil && pid > 0 {
			group, err := syscall.Getpgid(pid)
			admitted = err == nil && group == d.group
		}
	})
	return admitted
}

// connection is one provider block's. gRPC hands its remote address to each call on it.
type connection struct {
	net.Conn
	caller *caller
}

func (c *connection) RemoteAddr() net.Addr { return c.caller }

// caller remembers which session a connection has been configured with.
type caller struct {
	net.Addr
	session atomic.Pointer[pool.Session]
}
