package link

import (
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// urgentPackets covers the few exchanges that follow a handshake, or a goodbye.
const urgentPackets = 16

type packet struct {
	from  wire.Addr
	bytes []byte
}

var packets = sync.Pool{New: func() any { return &packet{bytes: make([]byte, 0, maxPacket)} }}

// virtualSocket is the net.PacketConn that QUIC runs on.
//
// It sends some packets twice. On a young connection QUIC takes three round
// trips to notice a loss and doubles that for the next, all while a player waits.
type virtualSocket struct {
	send           func(to wire.Addr, piece []byte)
	handshakeTwice bool
	number         atomic.Uint32
	inbox          chan *packet
	interrupt      chan struct{} // the deadline has changed

	sending sync.RWMutex // read-locked around send, so that Close can wait for it
	closed  chan struct{}

	mu       sync.Mutex
	joiner   joiner
	urgent   map[wire.Addr]int // packets still to send twice; a Conn removes what it added
	deadline time.Time
}

func newVirtualSocket(r role, send func(wire.Addr, []byte)) *virtualSocket {
	return &virtualSocket{
		send:           send,
		handshakeTwice: r.handshakeTwice,
		inbox:          make(chan *packet, r.packets),
		interrupt:      make(chan struct{}, 1),
		closed:         make(chan struct{}),
		joiner:         newJoiner(r.packets),
		urgent:         map[wire.Addr]int{},
	}
}

func (v *virtualSocket) deliver(from wire.Addr, piece []byte) {
	p, _ := packets.Get().(*packet)
	v.mu.Lock()
	p.from, p.bytes = from, v.joiner.add(p.bytes[:0], from, piece)
	v.mu.Unlock()
	if len(p.bytes) > 0 {
		select {
		case v.inbox <- p:
			return
		default:
		}
	}
	packets.Put(p)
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
	if isClosed(v.closed) {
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

// ReadFrom serves one reader, which is all that quic-go has.
func (v *virtualSocket) ReadFrom(b []byte) (int, net.Addr, error) {
	for {
		v.mu.Lock()
		deadline := v.deadline
		v.mu.Unlock()
		var expired <-chan time.Time
		if !deadline.IsZero() {
			expired = time.After(time.Until(deadline))
		}
		select {
		case p := <-v.inbox:
			n, from := copy(b, p.bytes), toUDP(p.from)
			packets.Put(p)
			return n, from, nil
		case <-expired:
			return 0, nil, os.ErrDeadlineExceeded
		case <-v.closed:
			return 0, nil, net.ErrClosed
		case <-v.interrupt:
		}
	}
}

// SetReadDeadline also affects a read in progress: quic-go stops its reader so.
func (v *virtualSocket) SetReadDeadline(t time.Time) error {
	v.mu.Lock()
	v.deadline = t
	v.mu.Unlock()
	signal(v.interrupt)
	return nil
}

func (v *virtualSocket) Close() error {
	v.sending.Lock()
	defer v.sending.Unlock()
	if !isClosed(v.closed) {
		close(v.closed)
	}
	return nil
}

func (v *virtualSocket) LocalAddr() net.Addr              { return &net.UDPAddr{IP: net.IPv6zero, Port: 1} }
func (v *virtualSocket) SetDeadline(t time.Time) error    { return v.SetReadDeadline(t) }
func (v *virtualSocket) SetWriteDeadline(time.Time) error { return nil }

// quic-go complains to the standard logger about a socket that lacks these two.
func (v *virtualSocket) SetReadBuffer(int) error  { return nil }
func (v *virtualSocket) SetWriteBuffer(int) error { return nil }

// libp2p takes nothing but a *net.UDPAddr, so Addr.TCP rides in its zone.
const tcpZone = "tcp+"

func toUDP(a wire.Addr) *net.UDPAddr {
	udp := net.UDPAddrFromAddrPort(a.AddrPort)
	if a.TCP {
		udp.Zone = tcpZone + udp.Zone
	}
	return udp
}

func fromUDP(a net.Addr) wire.Addr {
	udp, _ := a.(*net.UDPAddr)
	zone, tcp := strings.CutPrefix(udp.Zone, tcpZone)
	ip, _ := netip.AddrFromSlice(udp.IP)
	return wire.Addr{AddrPort: netip.AddrPortFrom(ip.Unmap().WithZone(zone), uint16(udp.Port)), TCP: tcp}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
