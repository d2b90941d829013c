//go:build !linux

package socket

import "github.com/tandem/tandem/internal/wire"

// Only Linux moves several datagrams in a call, and only there does a node
// choose the source of its answers.

func (l *Listener) reader() (func(), error) {
	return func() { readAll(make([]byte, anyDatagram), l.udp.reader(0), l.receive.singly()) }, nil
}

// Outbox is a wire.Sender that may hold datagrams until Flush. Its caller makes one call at a time.
type Outbox struct{ l *Listener }

// NewOutbox returns an empty Outbox.
func (l *Listener) NewOutbox() *Outbox { return &Outbox{l} }

// Send is Listener.Send.
func (o *Outbox) Send(to wire.Addr, datagram []byte) { o.l.Send(to, datagram) }

// Flush has nothing to do.
func (*Outbox) Flush() {}
