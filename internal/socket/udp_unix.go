//go:build unix

package socket

import (
	"net"
	"net/netip"
	"strconv"
	"syscall"
)

// udpWriter loses a datagram when the kernel's buffer is full, where package net
// would wait. That lasts for seconds if the buffer is full of datagrams for a
// neighbour who is not there.
type udpWriter struct {
	raw  syscall.RawConn
	ipv6 bool

	// The call and its arguments are kept here, so that a send allocates nothing.
	call              func(fd uintptr)
	to                syscall.Sockaddr
	to4               syscall.SockaddrInet4
	to6               syscall.SockaddrInet6
	datagram, control []byte
	zone              string // the last one looked up
	zoneIndex         uint32
}

func newUDPWriter(conn *net.UDPConn) *udpWriter {
	w := &udpWriter{ipv6: localAddr(conn).Addr().Is6()}
	w.raw, _ = conn.SyscallConn() // fails only for a nil socket
	w.call = func(fd uintptr) { _ = syscall.Sendmsg(int(fd), w.datagram, w.control, w.to, syscall.MSG_DONTWAIT) }
	return w
}

func (w *udpWriter) write(to netip.AddrPort, datagram, control []byte) {
	switch ip := to.Addr(); {
	case w.ipv6 && ip.IsValid():
		w.to6 = syscall.SockaddrInet6{Addr: ip.As16(), Port: int(to.Port()), ZoneId: w.index(ip.Zone())}
		w.to = &w.to6
	case ip.Is4():
		w.to4 = syscall.SockaddrInet4{Addr: ip.As4(), Port: int(to.Port())}
		w.to = &w.to4
	default:
		return
	}
	w.datagram, w.control = datagram, control
	_ = w.raw.Control(w.call)
	w.datagram, w.control = nil, nil
}

func (w *udpWriter) index(zone string) uint32 {
	if zone == "" {
		return 0
	}
	if zone != w.zone {
		index, _ := strconv.Atoi(zone)
		if i, err := net.InterfaceByName(zone); err == nil {
			index = i.Index
		}
		w.zone, w.zoneIndex = zone, uint32(index)
	}
	return w.zoneIndex
}
