package wire

import "net/netip"

const (
	// MaxDatagram is what is left of a 1,280-byte MTU after IPv6 and UDP.
	MaxDatagram = 1280 - 48
	// MaxPayload is the most that one member hands to a path at a time. The
	// rest of MaxDatagram is for the seal, a probe, and a forwarder's own seal.
	MaxPayload = 1140
)

// The first byte of a datagram. STUN owns 0 to 3.
const (
	KindSealed  byte = 0x80 // from one member to another
	KindStream  byte = 0x81 // a piece of a libp2p packet, which encrypts itself
	KindRelayed byte = 0x82 // one of the two above, on its way through the node
	KindRelay   byte = 0x83 // between a member and the relay itself
)

// IsSTUN reports whether a datagram claims to be a STUN message.
func IsSTUN(datagram []byte) bool { return len(datagram) > 0 && datagram[0] < 4 }

// ID names one member's stay in one room. The member draws it at random, so it
// holds before the host has numbered the member, and across a node's restart.
type ID uint32

// Node stands for the rendezvous node where an ID is expected.
const Node ID = 0

// Addr is where a datagram goes or came from, and by which of our sockets.
type Addr struct {
	AddrPort netip.AddrPort // never an IPv4-mapped IPv6 address
	Socket   uint16         // 0 is the main socket
	TCP      bool           // framed on a TCP connection between a peer and its node
}

// Sender puts datagrams on a network, real or simulated. Send never blocks,
// never calls back, and keeps no reference to the datagram.
type Sender interface {
	Send(to Addr, datagram []byte)
}

// Sockets is a member's way out. An Addr.Socket above 0 is opened on first use,
// and one that cannot be opened loses its datagrams. Addr.TCP connects to the
// node on first use, and again after a failure. No method blocks or calls back.
type Sockets interface {
	Sender
	// SendShort sends with a small IP TTL, to open our NAT without reaching theirs.
	SendShort(to Addr, datagram []byte, ttl int)
	// Release closes an extra socket, if it is open.
	Release(socket uint16)
}
