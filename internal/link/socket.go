package link

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// kernelBuffer holds a few thousand datagrams while the reader is off the
	// processor. The system may grant less.
	kernelBuffer = 4 << 20
	// maxLocalAddrs keeps a machine with many virtual interfaces from having
	// its peers probe them all.
	maxLocalAddrs = 8
	// A socket that fails this often in a row is broken for now, as on a phone
	// that sleeps, and is read only once a pause so that it burns no processor.
	maxReadFailures = 100
	readPause       = 10 * time.Millisecond
)

// ErrPortInUse means that another socket has the address.
var ErrPortInUse = errors.New("port in use")

// Socket is a UDP socket. It allocates nothing for a datagram, in or out.
type Socket struct {
	conn *net.UDPConn
	done chan struct{}
}

// Listen opens a socket, for both IPv4 and IPv6 where it can if the address is
// zero or unspecified. It calls receive from one goroutine, possibly before it
// has returned; the datagram is the receiver's until that call ends.
func Listen(addr netip.AddrPort, receive func(from wire.Addr, datagram []byte)) (*Socket, error) {
	conn, err := bind(addr)
	if isPortInUse(err) {
		return nil, fmt.Errorf("%w: another program has UDP port %d; stop it or choose another port", ErrPortInUse, addr.Port())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open a UDP socket: %w", err)
	}
	// macOS refuses a size above its limit, where Linux rounds it down.
	for size := kernelBuffer; size >= 256<<10; size /= 2 {
		if conn.SetReadBuffer(size) == nil && conn.SetWriteBuffer(size) == nil {
			break
		}
	}
	s := &Socket{conn: conn, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		readAll(conn.ReadFromUDPAddrPort, receive)
	}()
	return s, nil
}

func bind(addr netip.AddrPort) (*net.UDPConn, error) {
	if addr = unmap(addr); addr.Addr().IsValid() && !addr.Addr().IsUnspecified() {
		return net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
	}
	wildcard := &net.UDPAddr{Port: int(addr.Port())}
	conn, err := net.ListenUDP("udp", wildcard)
	if err != nil && !isPortInUse(err) {
		return net.ListenUDP("udp4", wildcard)
	}
	return conn, err
}

func isPortInUse(err error) bool {
	const wsaeaddrinuse = syscall.Errno(10048)
	return errors.Is(err, syscall.EADDRINUSE) || runtime.GOOS == "windows" && errors.Is(err, wsaeaddrinuse)
}

// readAll stops only when the socket is closed: Windows reports an ICMP error
// for an earlier send as a failure of the next read.
func readAll(read func([]byte) (int, netip.AddrPort, error), receive func(wire.Addr, []byte)) {
	buf := make([]byte, 1<<16) // any datagram fits, so none is mistaken for a shorter one
	for failures := 0; ; {
		n, from, err := read(buf)
		switch {
		case err == nil:
			failures = 0
			receive(wire.Addr{AddrPort: unmap(from)}, buf[:n])
		case errors.Is(err, net.ErrClosed):
			return
		case failures < maxReadFailures:
			failures++
		default:
			time.Sleep(readPause)
		}
	}
}

// Send sends a datagram, or loses it as the network might. It waits only if
// the kernel's buffer is full. Addresses on other sockets are not ours to reach.
func (s *Socket) Send(to wire.Addr, datagram []byte) {
	if to.Socket == 0 && !to.TCP {
		_, _ = s.conn.WriteToUDPAddrPort(datagram, to.AddrPort)
	}
}

// LocalAddr returns the address that the socket is bound to.
func (s *Socket) LocalAddr() netip.AddrPort {
	addr, _ := s.conn.LocalAddr().(*net.UDPAddr)
	return unmap(addr.AddrPort())
}

// Close closes the socket and waits for the last call of receive.
func (s *Socket) Close() error {
	err := s.conn.Close()
	<-s.done
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

// LocalAddrs returns the addresses at which a neighbour may reach s, IPv4
// first. With a node on loopback, every member is on this machine, and only
// loopback is offered.
func LocalAddrs(s *Socket, node netip.Addr) []netip.AddrPort {
	bound, node := s.LocalAddr(), node.Unmap()
	var ips []netip.Addr
	switch {
	case !bound.Addr().IsUnspecified():
		if bound.Addr().IsLoopback() == node.IsLoopback() {
			ips = append(ips, bound.Addr())
		}
	case node.IsLoopback() && node.Is4():
		ips = append(ips, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	case node.IsLoopback():
		ips = append(ips, netip.IPv6Loopback())
	default:
		ips = InterfaceAddrs()
	}
	var addrs []netip.AddrPort
	for _, ip := range ips {
		if len(addrs) < maxLocalAddrs && (ip.Is4() || bound.Addr().Is6()) {
			addrs = append(addrs, netip.AddrPortFrom(ip, bound.Port()))
		}
	}
	return addrs
}

// InterfaceAddrs returns the addresses of this machine that another could reach,
// IPv4 first. It ignores errors: where a sandbox hides the interfaces, the
// address that the node sees still serves.
func InterfaceAddrs() []netip.Addr {
	var ips []netip.Addr
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagRunning == 0 {
			continue
		}
		addrs, _ := i.Addrs()
		for _, a := range addrs {
			// Private addresses count as global unicast; link-local ones do not.
			if p, err := netip.ParsePrefix(a.String()); err == nil && p.Addr().IsGlobalUnicast() {
				ips = append(ips, p.Addr().Unmap())
			}
		}
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return ips
}

func unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// SendShort implements wire.Sockets. A plain Socket loses such datagrams.
func (s *Socket) SendShort(wire.Addr, []byte, int) {}

// Release implements wire.Sockets. A plain Socket has no others.
func (s *Socket) Release(uint16) {}
