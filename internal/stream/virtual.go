package stream

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
)

// urgentPackets covers the few exchanges that follow a handshake, or a goodbye.
const urgentPackets = 16

// virtualSocket is the net.PacketConn that QUIC runs on.
//
// It sends some packets twice. On a young connection QUIC takes three round
// trips to notice a loss and doubles that for the next, all while a player waits.
type virtualSocket struct {
	*inbox
	send           func(to wire.Addr, piece []byte)
	handshakeTwice bool
	number         atomic.Uint32

	sending sync.RWMutex // read-locked around send, so that Close can wait for it

	mu          sync.Mutex
	reassembler reassembler
	whole       []byte            // the reassembler's output
	urgent      map[wire.Addr]int // packets still to send twice; a Conn removes what it added
	private     map[*inbox]struct{}
}

func newVirtualSocket(r role, send func(wire.Addr, []byte)) *virtualSocket {
	return &virtualSocket{
		send:           send,
		handshakeTwice: r.handshakeTwice,
		inbox:          newInbox(r.packets),
		private:        map[*inbox]struct{}{},
		reassembler:    newReassembler(r.packets),
		urgent:         map[wire.Addr]int{},
	}
}

func (v *virtualSocket) deliver(from wire.Addr, piece []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.whole = v.reassembler.add(v.whole[:0], from, piece)
	switch {
	case len(v.whole) == 0:
	case from == addrOf(wire.Node):
		for in := range v.private {
			in.put(from, v.whole)
		}
	default:
		v.put(from, v.whole)
	}
}

// hurry has the next packets to an address, which must have proved itself, sent twice.
func (v *virtualSocket) hurry(to wire.Addr) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.urgent[to] = urgentPackets
}

func (v *virtualSocket) forget(to wire.Addr) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.urgent, to)
}

func (v *virtualSocket) copies(to wire.Addr, packet []byte) int {
	const longHeader = 0x80 // RFC 9000, 17.2: only the handshake has them
	if v.handshakeTwice && packet[0]&longHeader != 0 {
		return 2
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.urgent[to] == 0 {
		return 1
	}
	v.urgent[to]--
	return 2
}

func (v *virtualSocket) WriteTo(b []byte, addr net.Addr) (int, error) {
	v.sending.RLock()
	defer v.sending.RUnlock()
	if wake.Closed(v.closed) {
		return 0, net.ErrClosed
	}
	scratch, _ := packets.Get().(*packet)
	defer packets.Put(scratch)
	// The copies share a number, so that a half of one completes the other.
	to, number := fromUDP(addr), uint16(v.number.Add(1))
	for range v.copies(to, b) {
		cut(scratch.bytes, b, number, func(piece []byte) { v.send(to, piece) })
	}
	return len(b), nil
}

func (v *virtualSocket) Close() error {
	v.sending.Lock()
	defer v.sending.Unlock()
	if !wake.Closed(v.closed) {
		close(v.closed)
	}
	return nil
}

func (v *virtualSocket) LocalAddr() net.Addr              { return &net.UDPAddr{IP: net.IPv6zero, Port: 1} }
func (v *virtualSocket) SetWriteDeadline(time.Time) error { return nil }

// quic-go complains to the standard logger about a socket that lacks these two.
func (v *virtualSocket) SetReadBuffer(int) error  { return nil }
func (v *virtualSocket) SetWriteBuffer(int) error { return nil }

// quic-go tells addresses apart best as a *net.UDPAddr, so Addr.TCP or Addr.Socket rides in
// its zone, as "tcp+" or "3+" before the real one.
func toUDP(a wire.Addr) *net.UDPAddr {
	udp := net.UDPAddrFromAddrPort(a.AddrPort)
	if a.TCP {
		udp.Zone = "tcp+" + udp.Zone
	} else if a.Socket != 0 || udp.Zone != "" {
		udp.Zone = strconv.Itoa(int(a.Socket)) + "+" + udp.Zone
	}
	return udp
}

func fromUDP(a net.Addr) (from wire.Addr) {
	udp, _ := a.(*net.UDPAddr)
	carrier, zone, _ := strings.Cut(udp.Zone, "+")
	from.TCP = carrier == "tcp"
	if !from.TCP && carrier != "" {
		socket, _ := strconv.ParseUint(carrier, 10, 16) // toUDP wrote it
		from.Socket = uint16(socket)
	}
	ip, _ := netip.AddrFromSlice(udp.IP)
	from.AddrPort = netip.AddrPortFrom(ip.Unmap().WithZone(zone), uint16(udp.Port))
	return from
}
