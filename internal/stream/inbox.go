package stream

import (
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
)

type packet struct {
	from  wire.Addr
	bytes []byte
}

var packets = sync.Pool{New: func() any { return &packet{bytes: make([]byte, 0, maxPacket)} }}

// inbox is the reading half of a net.PacketConn.
type inbox struct {
	waiting   chan *packet
	deadline  atomic.Pointer[time.Time]
	interrupt chan struct{} // the deadline has changed
	closed    chan struct{}
}

func newInbox(size int) *inbox {
	return &inbox{waiting: make(chan *packet, size), interrupt: make(chan struct{}, 1), closed: make(chan struct{})}
}

// put copies a packet in, unless the inbox is full.
func (in *inbox) put(from wire.Addr, bytes []byte) {
	p, _ := packets.Get().(*packet)
	p.from = from
	p.bytes = append(p.bytes[:0], bytes...)
	select {
	case in.waiting <- p:
	default:
		packets.Put(p)
	}
}

// ReadFrom serves one reader, which is all that quic-go has.
func (in *inbox) ReadFrom(b []byte) (int, net.Addr, error) {
	for {
		var expired <-chan time.Time
		if deadline := in.deadline.Load(); deadline != nil && !deadline.IsZero() {
			expired = time.After(time.Until(*deadline))
		}
		select {
		case p := <-in.waiting:
			n, from := copy(b, p.bytes), toUDP(p.from)
			packets.Put(p)
			return n, from, nil
		case <-expired:
			return 0, nil, os.ErrDeadlineExceeded
		case <-in.closed:
			return 0, nil, net.ErrClosed
		case <-in.interrupt:
		}
	}
}

// SetReadDeadline also affects a read in progress: quic-go stops its reader so.
func (in *inbox) SetReadDeadline(t time.Time) error {
	in.deadline.Store(&t)
	wake.Signal(in.interrupt)
	return nil
}

func (in *inbox) SetDeadline(t time.Time) error { return in.SetReadDeadline(t) }
