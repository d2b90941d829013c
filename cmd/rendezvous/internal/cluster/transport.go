package cluster

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// Memberlist's seal does not cover the byte that names its own version. With that set to the old
// one, an honest message still opens, and then padding that it never had is cut off, with a panic.
// So only the present version may reach the library.
//
//	datagram: [version] [nonce] [sealed]
//	stream:   [type] [length: 4] [version] [nonce] [sealed], once in each direction
const (
	sealVersion     = 1
	versionInStream = 5
)

// portTries is for port 0, where the one that TCP is given may be taken for UDP.
const portTries = 10

var errOldSeal = errors.New("a message is not sealed as ours are")

// listen opens the sockets that memberlist would, and notes their port.
func listen(m *memberlist.Config) (*memberlist.NetTransport, error) {
	config := &memberlist.NetTransportConfig{BindAddrs: []string{m.BindAddr}, BindPort: m.BindPort, Logger: m.Logger}
	sockets, err := memberlist.NewNetTransport(config)
	for try := 1; err != nil && m.BindPort == 0 && try < portTries; try++ {
		sockets, err = memberlist.NewNetTransport(config)
	}
	if err == nil {
		m.BindPort = sockets.GetAutoBindPort()
	}
	return sockets, err
}

// screen is a transport that keeps other versions of the seal out.
type screen struct {
	memberlist.NodeAwareTransport
	packets chan *memberlist.Packet
	streams chan net.Conn
	done    chan struct{}
	once    sync.Once
}

func newScreen(inner memberlist.NodeAwareTransport) *screen {
	s := &screen{NodeAwareTransport: inner, packets: make(chan *memberlist.Packet), streams: make(chan net.Conn), done: make(chan struct{})}
	go s.pass()
	return s
}

func (s *screen) pass() {
	for {
		select {
		case p := <-s.NodeAwareTransport.PacketCh():
			if len(p.Buf) > 0 && p.Buf[0] == sealVersion {
				select {
				case s.packets <- p:
				case <-s.done:
				}
			}
		case conn := <-s.NodeAwareTransport.StreamCh():
			select {
			case s.streams <- &screenedConn{Conn: conn}:
			case <-s.done:
				_ = conn.Close()
			}
		case <-s.done:
			return
		}
	}
}

func (s *screen) PacketCh() <-chan *memberlist.Packet { return s.packets }
func (s *screen) StreamCh() <-chan net.Conn           { return s.streams }

// DialAddressTimeout also bounds what follows, for which SendReliable sets no deadline.
func (s *screen) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	conn, err := s.NodeAwareTransport.DialAddressTimeout(to, timeout)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(timeout)) // the next call reports a closed connection
	return &screenedConn{Conn: conn}, nil
}

// Shutdown may be called again.
func (s *screen) Shutdown() error {
	defer s.once.Do(func() { close(s.done) })
	return s.NodeAwareTransport.Shutdown()
}

type screenedConn struct {
	net.Conn
	read int
}

func (c *screenedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if at := versionInStream - c.read; at >= 0 && at < n && b[at] != sealVersion {
		_ = c.Close() // so that no later read gets past it
		return 0, errOldSeal
	}
	c.read += n
	return n, err
}
