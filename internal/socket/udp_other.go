//go:build !unix

package socket

import (
	"net"
	"net/netip"
	"time"
)

// writePatience bounds the wait for room in the kernel's buffer, which package
// net cannot be told to skip here. It is above a busy scheduler's delays, which
// would otherwise lose datagrams.
const writePatience = 20 * time.Millisecond

type udpWriter struct{ conn *net.UDPConn }

func newUDPWriter(conn *net.UDPConn) *udpWriter { return &udpWriter{conn} }

func (w *udpWriter) write(to netip.AddrPort, datagram, _ []byte) {
	_ = w.conn.SetWriteDeadline(time.Now().Add(writePatience))
	_, _ = w.conn.WriteToUDPAddrPort(datagram, to)
}
