package socket

import (
	"net"
	"net/netip"

	"golang.org/x/sys/unix"
)

func tuneTCP(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, tcpBatch)
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(tcpPatience.Milliseconds()))
}

// narrowTCP keeps a connection's packets within 1,280 bytes, for a path that loses
// longer ones without a word. The handshake tells the other side, so it must
// come before that, and then one side that does it is enough.
func narrowTCP(fd uintptr) {
	const segment = 1280 - 40 - 20 // less the headers of IPv6 and TCP
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_MAXSEG, segment)
}

// askForDestinations has each datagram come with the address that it was sent
// to. If the system refuses, it chooses the source of the answers itself.
func askForDestinations(conn *net.UDPConn) {
	level, option := unix.IPPROTO_IP, unix.IP_PKTINFO
	if localAddr(conn).Addr().Is6() {
		level, option = unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO
	}
	control(conn, func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), level, option, 1) })
}

// destination reads the one control message that was asked for. An IPv4 address
// stays mapped if the socket is of both families, as answerFrom needs it.
//
//	in_pktinfo:  [interface: 4] [local address: 4] [the header's: 4]
//	in6_pktinfo: [address: 16] [interface: 4]
func destination(control []byte) netip.Addr {
	switch info := control[min(len(control), unix.CmsgLen(0)):]; {
	case len(info) >= unix.SizeofInet6Pktinfo:
		return netip.AddrFrom16([16]byte(info))
	case len(info) >= unix.SizeofInet4Pktinfo:
		return netip.AddrFrom4([4]byte(info[4:]))
	}
	return netip.Addr{}
}

// answerFrom returns the control message that sets a datagram's source.
func answerFrom(ip netip.Addr) []byte {
	if ip.Is4() {
		return unix.PktInfo4(&unix.Inet4Pktinfo{Spec_dst: ip.As4()})
	}
	return unix.PktInfo6(&unix.Inet6Pktinfo{Addr: ip.As16()})
}
