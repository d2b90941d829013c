package socket

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// maxExtras is four searches for a port at once.
	maxExtras = 1024
	// extraBuffer is enough for an extra socket that ends up carrying a link.
	extraBuffer = 128 << 10
	// maxCalls is the number of addresses that sixteen nodes may be tried at.
	maxCalls = 16 * wire.MaxNodeAddrs
	// connectTimeout lets a lost SYN be repeated once, which takes a second.
	connectTimeout = 2500 * time.Millisecond
	// callGap keeps a node that refuses connections from being asked for each datagram.
	callGap = 250 * time.Millisecond
)

// Receiver takes a datagram, which is its own until it returns. It is called
// from one goroutine for each socket and connection, so from several at once.
type Receiver func(from wire.Addr, datagram []byte)

// Socket is a peer's wire.Sockets: its main UDP socket, extra ones, and TCP to
// its node. It allocates nothing for an ordinary datagram, in or out.
type Socket struct {
	main    atomic.Pointer[udpSocket]
	receive Receiver
	life    context.Context // ends, under mu, at Close
	stop    context.CancelFunc
	workers guard.Group

	translation atomic.Pointer[translation]

	mu     sync.Mutex
	extras map[uint16]*udpSocket
	calls  map[netip.AddrPort]*call
}

// call is a TCP connection to the node, from the first attempt to its end.
type call struct {
	*pipe
	hangUp context.CancelFunc
	local  netip.Addr // once connected; under the Socket's lock
}

// Listen opens the main socket, for both IPv4 and IPv6 where it can if the
// address is zero or unspecified. It may call receive before it has returned.
func Listen(addr netip.AddrPort, receive Receiver) (*Socket, error) {
	main, err := openUDP(addr, mainBuffer)
	if err != nil {
		return nil, err
	}
	s := &Socket{receive: receive, extras: map[uint16]*udpSocket{}, calls: map[netip.AddrPort]*call{}}
	s.life, s.stop = context.WithCancel(context.Background())
	s.translation.Store(new(translation))
	s.use(main)
	return s, nil
}

func (s *Socket) use(main *udpSocket) {
	s.main.Store(main)
	s.workers.Go(func() { readAll(make([]byte, anyDatagram), main.reader(0), s.receiveUDP) })
}

// Reopen replaces the main socket, on the same port if it can, and ends the TCP connections. iOS breaks the sockets of an
// app that it has suspended, for good.
func (s *Socket) Reopen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return
	}
	for _, c := range s.calls {
		c.hangUp()
	}
	at := s.LocalAddr()
	_ = s.main.Load().close()
	for _, port := range [...]uint16{at.Port(), 0} {
		if main, err := openUDP(netip.AddrPortFrom(at.Addr(), port), mainBuffer); err == nil {
			s.use(main)
			return
		}
	}
}

func (s *Socket) receiveUDP(from wire.Addr, datagram []byte) {
	from.AddrPort = s.NAT64().To4(from.AddrPort)
	s.receive(from, datagram)
}

// Send sends a datagram, or loses it as the network might.
func (s *Socket) Send(to wire.Addr, datagram []byte) {
	if to.TCP {
		if c := s.call(to.AddrPort); c != nil {
			c.send(datagram)
		}
	} else if u := s.udp(to.Socket); u != nil {
		u.send(s.NAT64().To6(to.AddrPort), datagram, nil)
	}
}

// SendShort is Send, by UDP, for a datagram that is to die after ttl routers.
func (s *Socket) SendShort(to wire.Addr, datagram []byte, ttl int) {
	if u := s.udp(to.Socket); u != nil && !to.TCP {
		u.sendShort(s.NAT64().To6(to.AddrPort), datagram, ttl)
	}
}

// udp returns nil for a socket that cannot be opened.
func (s *Socket) udp(number uint16) *udpSocket {
	if number == 0 {
		return s.main.Load()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if u := s.extras[number]; u != nil || len(s.extras) == maxExtras || s.life.Err() != nil {
		return u
	}
	u, err := openUDP(netip.AddrPortFrom(s.LocalAddr().Addr(), 0), extraBuffer)
	if err != nil {
		return nil
	}
	if takesASpareFile(u.conn) {
		_ = u.close()
		return nil
	}
	s.extras[number] = u
	// A longer datagram is cut to a length that is still too long to be believed.
	s.workers.Go(func() { readAll(make([]byte, wire.MaxDatagram+1), u.reader(number), s.receiveUDP) })
	return u
}

// Release closes an extra socket. A datagram that it has read may still be delivered.
func (s *Socket) Release(socket uint16) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u := s.extras[socket]; u != nil {
		delete(s.extras, socket)
		_ = u.close()
	}
}

// call returns the connection to an address, which it begins if there is none.
func (s *Socket) call(to netip.AddrPort) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.calls[to]; c != nil || len(s.calls) == maxCalls || s.life.Err() != nil {
		return c
	}
	return s.begin(to)
}

func (s *Socket) begin(to netip.AddrPort) *call {
	ctx, hangUp := context.WithCancel(s.life)
	c := &call{pipe: newPipe(), hangUp: hangUp}
	s.calls[to] = c
	s.workers.Go(func() {
		defer hangUp()
		gap := time.After(callGap)
		s.converse(ctx, c, to)
		select {
		case <-gap:
		case <-ctx.Done():
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, to)
	})
	return c
}

func (s *Socket) converse(ctx context.Context, c *call, to netip.AddrPort) {
	dialer := net.Dialer{Timeout: connectTimeout, KeepAlive: -1}
	dialer.Control = func(_, _ string, raw syscall.RawConn) error { return raw.Control(narrowTCP) }
	var from netip.AddrPort
	if ip := s.LocalAddr().Addr(); !ip.IsUnspecified() {
		from = netip.AddrPortFrom(ip, 0)
	}
	conn, err := dialer.DialTCP(ctx, "tcp", from, s.NAT64().To6(to))
	if err != nil {
		return
	}
	s.mu.Lock()
	c.local = tcpAddr(conn.LocalAddr()).Addr()
	s.mu.Unlock()
	c.run(ctx, conn, wire.Addr{AddrPort: to, TCP: true}, s.receive)
}

// Lose says that this machine no longer has some addresses. A TCP connection
// from one of them ends now, and not when the kernel gives up on it.
func (s *Socket) Lose(gone []netip.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		if slices.Contains(gone, c.local) {
			c.hangUp()
		}
	}
}

// LocalAddr returns the address that the main socket is bound to.
func (s *Socket) LocalAddr() netip.AddrPort { return localAddr(s.main.Load().conn) }

// Close closes everything, and waits for the last call of receive.
func (s *Socket) Close() error {
	s.mu.Lock()
	s.stop()
	for _, u := range s.extras {
		_ = u.close()
	}
	s.mu.Unlock()
	defer s.workers.Wait()
	return s.main.Load().close()
}

func tcpAddr(a net.Addr) netip.AddrPort {
	tcp, _ := a.(*net.TCPAddr)
	return wire.Unmap(tcp.AddrPort())
}
