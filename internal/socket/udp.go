package socket

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// mainBuffer holds a few thousand datagrams while the reader is off the
	// processor. The system may grant less.
	mainBuffer = 4 << 20
	// anyDatagram is room for the longest, so that none is mistaken for a shorter one.
	anyDatagram = 1 << 16
	// A socket that fails this often in a row is broken for now, as on a phone
	// that sleeps, and is read only once a pause so that it burns no processor.
	maxReadFailures = 100
	readPause       = 10 * time.Millisecond
)

// Errors of Windows, whose numbers no other system uses.
const (
	wsaemsgsize   = syscall.Errno(10040)
	wsaeaddrinuse = syscall.Errno(10048)
)

// ErrPortInUse means that another socket has the address.
var ErrPortInUse = errors.New("port in use")

// udpSocket is one of the system's sockets.
type udpSocket struct {
	conn    *net.UDPConn
	release func() // if it is set, conn is closed already, and this closes the socket

	mu     sync.Mutex // held while sending, as the TTL belongs to the whole socket
	writer *udpWriter
}

// openUDP binds both IPv4 and IPv6, where it can, if the address is zero or unspecified.
func openUDP(addr netip.AddrPort, buffer int) (*udpSocket, error) {
	conn, err := bind(wire.Unmap(addr))
	if err != nil {
		return nil, explainBind("UDP", addr.Port(), err)
	}
	// macOS refuses a size above its limit, where Linux rounds it down.
	for size := buffer; size >= buffer/16; size /= 2 {
		if conn.SetReadBuffer(size) == nil && conn.SetWriteBuffer(size) == nil {
			break
		}
	}
	return &udpSocket{conn: conn, writer: newUDPWriter(conn)}, nil
}

func bind(addr netip.AddrPort) (*net.UDPConn, error) {
	if addr.Addr().IsValid() && !addr.Addr().IsUnspecified() {
		return net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
	}
	wildcard := &net.UDPAddr{Port: int(addr.Port())}
	if wildcard.Port == 0 && runtime.GOOS == "darwin" {
		if conn, err := bindWhereIPv4IsFree(); err == nil {
			return conn, nil
		}
	}
	conn, err := net.ListenUDP("udp", wildcard)
	if err != nil && !isPortInUse(err) {
		return net.ListenUDP("udp4", wildcard)
	}
	return conn, err
}

// bindWhereIPv4IsFree is for macOS, which may give a socket of both families a port that an
// IPv4 socket has. That one then gets all that comes by IPv4 (go.dev/issue/67226).
func bindWhereIPv4IsFree() (*net.UDPConn, error) {
	scout, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return nil, err
	}
	port := localAddr(scout).Port()
	_ = scout.Close() // if it stays open, the next call fails
	return net.ListenUDP("udp", &net.UDPAddr{Port: int(port)})
}

func explainBind(protocol string, port uint16, err error) error {
	if isPortInUse(err) {
		return fmt.Errorf("%w: another program has %s port %d; stop it or choose another port", ErrPortInUse, protocol, port)
	}
	return fmt.Errorf("cannot open a %s socket: %w", protocol, err)
}

func isPortInUse(err error) bool {
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, wsaeaddrinuse)
}

func localAddr(conn *net.UDPConn) netip.AddrPort {
	addr, _ := conn.LocalAddr().(*net.UDPAddr)
	return wire.Unmap(addr.AddrPort())
}

// send takes a control message, or nil.
func (u *udpSocket) send(to netip.AddrPort, datagram, control []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.writer.write(to, datagram, control)
}

// sendShort sends nothing if the TTL cannot be set, as the datagram must not arrive.
func (u *udpSocket) sendShort(to netip.AddrPort, datagram []byte, ttl int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	try := func(get func() (int, error), set func(int) error) bool {
		usual, err := get()
		if err != nil || set(ttl) != nil {
			return false
		}
		u.writer.write(to, datagram, nil)
		_ = set(usual) // the system gave this value
		return true
	}
	// On a socket of both families, macOS has only the IPv6 option, for both.
	if v4 := ipv4.NewPacketConn(u.conn); !to.Addr().Is4() || !try(v4.TTL, v4.SetTTL) {
		v6 := ipv6.NewPacketConn(u.conn)
		try(v6.HopLimit, v6.SetHopLimit)
	}
}

// reader returns a read function for readAll, which names the socket by a number.
func (u *udpSocket) reader(number uint16) func([]byte) (int, wire.Addr, error) {
	return func(buf []byte) (int, wire.Addr, error) {
		n, from, err := u.conn.ReadFromUDPAddrPort(buf)
		return n, wire.Addr{AddrPort: wire.Unmap(from), Socket: number}, err
	}
}

// readAll stops only when the socket is closed. Any other error passes: a read may
// report an ICMP message about an earlier send, or a network that is down.
func readAll(buf []byte, read func([]byte) (int, wire.Addr, error), receive Receiver) {
	for failures := 0; ; {
		n, from, err := read(buf)
		switch {
		case err == nil:
			failures = 0
			receive(from, buf[:n])
		case errors.Is(err, net.ErrClosed):
			return
		case errors.Is(err, wsaemsgsize): // a datagram longer than buf, which others cut short
			failures = 0
		case failures < maxReadFailures:
			failures++
		default:
			time.Sleep(readPause)
		}
	}
}

// close may be called again.
func (u *udpSocket) close() error {
	if u.release != nil {
		u.release()
	}
	if err := u.conn.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
