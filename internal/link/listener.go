package link

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// maxOwnAddrs is how many of the machine's addresses a node tells apart.
	maxOwnAddrs = 1024
	// portTries is how many free UDP ports are tried for one that TCP has free too.
	portTries = 32
)

// Limits bound a node's connections: in all, and from one IPv4 address or IPv6 /64.
type Limits struct{ Conns, PerSource int }

// Listener is a node's wire.Sender: UDP and TCP on one port number.
//
// A NAT lets an answer in only from the address that was asked. So on a machine
// with several, Addr.Socket stands for the one that a datagram came to, and is
// the source of what is sent back.
type Listener struct {
	udp     *udpSocket
	tcp     *net.TCPListener
	limits  Limits
	receive Receiver
	stop    context.CancelFunc
	workers sync.WaitGroup

	numbers map[netip.Addr]uint16 // of our addresses; the UDP reader's own

	mu       sync.Mutex
	sources  [][]byte // control messages, by Addr.Socket; 0 lets the kernel choose
	pipes    map[netip.AddrPort]*pipe
	bySource map[netip.Prefix]int
}

// Serve is Listen for a node. Port 0 finds one that is free for both protocols.
func Serve(addr netip.AddrPort, limits Limits, receive Receiver) (*Listener, error) {
	l := &Listener{
		limits: limits, receive: receive, numbers: map[netip.Addr]uint16{}, sources: [][]byte{nil},
		pipes: map[netip.AddrPort]*pipe{}, bySource: map[netip.Prefix]int{},
	}
	err := l.bind(addr)
	for try := 1; err != nil && addr.Port() == 0 && try < portTries; try++ {
		err = l.bind(addr)
	}
	if err != nil {
		return nil, err
	}
	read := l.udp.reader(0)
	if l.LocalAddr().Addr().IsUnspecified() && askForDestinations(l.udp.conn) {
		read = l.destinationReader()
	}
	var life context.Context
	life, l.stop = context.WithCancel(context.Background())
	l.workers.Go(func() { readAll(make([]byte, anyDatagram), read, receive) })
	l.workers.Go(func() { l.accept(life) })
	return l, nil
}

func (l *Listener) bind(addr netip.AddrPort) (err error) {
	if l.udp, err = openUDP(addr, mainBuffer); err != nil {
		return err
	}
	addr, network := l.LocalAddr(), "tcp"
	if addr.Addr().Is4() {
		network = "tcp4"
	}
	if l.tcp, err = net.ListenTCP(network, net.TCPAddrFromAddrPort(addr)); err != nil {
		return errors.Join(explainBind("TCP", addr.Port(), err), l.udp.close())
	}
	control(l.tcp, narrowTCP) // its connections inherit it
	return nil
}

func (l *Listener) destinationReader() func([]byte) (int, wire.Addr, error) {
	control := make([]byte, 64)
	return func(buf []byte) (int, wire.Addr, error) {
		n, controlSize, _, from, err := l.udp.conn.ReadMsgUDPAddrPort(buf, control)
		if err != nil {
			return 0, wire.Addr{}, err
		}
		return n, wire.Addr{AddrPort: unmap(from), Socket: l.number(destination(control[:controlSize]))}, nil
	}
}

func (l *Listener) number(own netip.Addr) uint16 {
	number, known := l.numbers[own]
	if !known && own.IsValid() && !own.Unmap().IsMulticast() && len(l.numbers) < maxOwnAddrs {
		l.mu.Lock()
		defer l.mu.Unlock()
		number = uint16(len(l.sources))
		l.numbers[own], l.sources = number, append(l.sources, answerFrom(own))
	}
	return number
}

func (l *Listener) accept(life context.Context) {
	for {
		conn, err := l.tcp.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, most likely
			time.Sleep(readPause)
			continue
		}
		from := tcpAddr(conn.RemoteAddr())
		p := l.admit(from)
		if p == nil {
			_ = conn.Close()
			continue
		}
		l.workers.Go(func() {
			defer l.dismiss(from)
			p.run(life, conn, wire.Addr{AddrPort: from, TCP: true}, l.receive)
		})
	}
}

// admit returns nil if there is no room.
func (l *Listener) admit(from netip.AddrPort) *pipe {
	source := sourceOf(from.Addr())
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pipes) >= l.limits.Conns || l.bySource[source] >= l.limits.PerSource || l.pipes[from] != nil {
		return nil
	}
	l.bySource[source]++
	l.pipes[from] = newPipe()
	return l.pipes[from]
}

func (l *Listener) dismiss(from netip.AddrPort) {
	source := sourceOf(from.Addr())
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.pipes, from)
	if l.bySource[source]--; l.bySource[source] == 0 {
		delete(l.bySource, source)
	}
}

// Send answers an address that a datagram came from. It never opens a connection.
func (l *Listener) Send(to wire.Addr, datagram []byte) {
	l.mu.Lock()
	sources, p := l.sources, (*pipe)(nil)
	if to.TCP {
		p = l.pipes[to.AddrPort]
	}
	l.mu.Unlock()
	if p != nil {
		p.send(datagram)
	} else if !to.TCP && int(to.Socket) < len(sources) {
		l.udp.send(to.AddrPort, datagram, sources[to.Socket])
	}
}

// LocalAddr returns the address that both sockets are bound to.
func (l *Listener) LocalAddr() netip.AddrPort { return localAddr(l.udp.conn) }

// Close closes everything, and waits for the last call of receive.
func (l *Listener) Close() error {
	defer l.workers.Wait()
	l.stop()
	_ = l.tcp.Close() // fails only if it is closed already
	return l.udp.close()
}
