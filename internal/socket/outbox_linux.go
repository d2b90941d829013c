package socket

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tandem/tandem/internal/wire"
)

// Outbox is a wire.Sender that may hold datagrams until Flush. Its caller makes one call at a time.
type Outbox struct {
	l       *Listener
	out     *messages
	held    int
	sources [][]byte         // the Listener's, which only grow, as last seen
	write   func(fd uintptr) // kept here, so that Flush allocates nothing
}

// NewOutbox returns an empty Outbox.
func (l *Listener) NewOutbox() *Outbox {
	o := &Outbox{l: l, out: newMessages()}
	o.write = func(fd uintptr) {
		for next := 0; next < o.held; {
			// The call stops at a datagram that the system cannot take. Only that one is lost.
			n, _ := o.out.call(unix.SYS_SENDMMSG, fd, next, o.held)
			next += max(n, 1)
		}
	}
	return o
}

// Send is Listener.Send, which it leaves all but ordinary UDP to.
func (o *Outbox) Send(to wire.Addr, datagram []byte) {
	if int(to.Socket) >= len(o.sources) {
		o.l.mu.Lock()
		o.sources = o.l.sources
		o.l.mu.Unlock()
	}
	ip, ipv6 := to.AddrPort.Addr(), o.l.udp.writer.ipv6
	plain := ip.Is4() || ipv6 && ip.Is6() && ip.Zone() == ""
	if to.TCP || !plain || int(to.Socket) >= len(o.sources) || len(datagram) > slotSize {
		o.l.Send(to, datagram)
		return
	}
	i, source := o.held, o.sources[to.Socket]
	h := &o.out.headers[i]
	h.Namelen = o.out.names[i].set(to.AddrPort, ipv6)
	h.Control = unsafe.SliceData(source)
	h.SetControllen(len(source))
	o.out.vectors[i].SetLen(copy(o.out.slots[i][:], datagram))
	o.held++
	if o.held == batchSize {
		o.Flush()
	}
}

// Flush sends what is held.
func (o *Outbox) Flush() {
	if o.held > 0 {
		_ = o.l.udp.writer.raw.Control(o.write) // fails only once the socket is closed
		o.held = 0
	}
}
