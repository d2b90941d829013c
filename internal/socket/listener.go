package socket

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// portTries is how many ports are tried for one that is free for both UDP and TCP.
	portTries = 32
	// firstDynamicPort begins the range that no service has a claim to.
	firstDynamicPort = 49152
)

// Listener is a node's wire.Sender: UDP and TCP on one port number.
//
// A NAT lets an answer in only from the address that was asked. So on a machine
// with several, Addr.Socket stands for the one that a datagram came to, and is
// the source of what is sent back.
type Listener struct {
	udp     *udpSocket
	tcp     *net.TCPListener
	receive BatchReceiver
	stop    context.CancelFunc
	workers guard.Group

	mu      sync.Mutex
	sources [][]byte // control messages, by Addr.Socket; 0 lets the kernel choose
	pipes   map[netip.AddrPort]*pipe
	counter wire.ConnCounter // of the pipes
}

// Serve is Listen for a node. Port 0 finds one that is free for both protocols.
func Serve(addr netip.AddrPort, limits wire.ConnLimits, receive Receiver) (*Listener, error) {
	return ServeBatches(addr, limits, func(batch []Arrival) {
		for _, a := range batch {
			receive(a.From, a.Datagram)
		}
	})
}

// ServeBatches is Serve for a node that pays for a lock or a system call once a batch.
func ServeBatches(addr netip.AddrPort, limits wire.ConnLimits, receive BatchReceiver) (*Listener, error) {
	l := &Listener{
		receive: receive, sources: [][]byte{nil},
		pipes: map[netip.AddrPort]*pipe{}, counter: wire.ConnCounter{Limits: limits},
	}
	if err := findPort(addr, l.bind); err != nil {
		return nil, err
	}
	read, err := l.reader()
	if err != nil {
		return nil, errors.Join(err, l.tcp.Close(), l.udp.close())
	}
	var life context.Context
	life, l.stop = context.WithCancel(context.Background())
	l.workers.Go(read)
	l.workers.Go(func() { l.accept(life) })
	return l, nil
}

// findPort leaves only the first try to the system. Windows hands out UDP ports in a row, and
// keeps blocks of a hundred from TCP for its virtual machines.
func findPort(addr netip.AddrPort, bind func(netip.AddrPort) error) error {
	err := bind(addr)
	for try := 1; err != nil && addr.Port() == 0 && try < portTries; try++ {
		err = bind(netip.AddrPortFrom(addr.Addr(), firstDynamicPort+rand.N[uint16](1<<16-firstDynamicPort)))
	}
	return err
}

func (l *Listener) bind(addr netip.AddrPort) (err error) {
	l.udp, err = openUDP(addr, mainBuffer)
	if err != nil {
		return err
	}
	addr, network := l.LocalAddr(), "tcp"
	if addr.Addr().Is4() {
		network = "tcp4"
	}
	l.tcp, err = net.ListenTCP(network, net.TCPAddrFromAddrPort(addr))
	if err != nil {
		return errors.Join(explainBind("TCP", addr.Port(), err), l.udp.close())
	}
	control(l.tcp, narrowTCP) // its connections inherit it
	return nil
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
			p.run(life, conn, wire.Addr{AddrPort: from, TCP: true}, l.receive.singly())
		})
	}
}

// admit returns nil if there is no room.
func (l *Listener) admit(from netip.AddrPort) *pipe {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pipes[from] != nil || !l.counter.Add(from.Addr()) {
		return nil
	}
	l.pipes[from] = newPipe()
	return l.pipes[from]
}

func (l *Listener) dismiss(from netip.AddrPort) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.pipes, from)
	l.counter.Remove(from.Addr())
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
