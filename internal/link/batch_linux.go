package link

import (
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// maxOwnAddrs is how many of the machine's addresses a node tells apart.
	maxOwnAddrs = 1024
	// controlSize is room for the one control message that is asked for.
	controlSize = 64
)

// batchReader reads a Listener's UDP socket.
type batchReader struct {
	l        *Listener
	in       *messages
	used     int // of the messages, by the last call
	controls [batchSize][controlSize]byte
	arrivals [batchSize]Arrival
	numbers  map[netip.Addr]uint16 // of our addresses
	failures int                   // in a row
}

// reader readies the socket, and returns a function that reads until it is closed.
func (l *Listener) reader() func() {
	if l.LocalAddr().Addr().IsUnspecified() {
		askForDestinations(l.udp.conn)
	}
	r := &batchReader{l: l, in: newMessages(), used: batchSize, numbers: map[netip.Addr]uint16{}}
	read := r.read
	return func() {
		for l.udp.writer.raw.Read(read) == nil {
			if r.failures > maxReadFailures {
				time.Sleep(readPause)
			}
		}
	}
}

// read passes on one batch, and reports whether more may be waiting. A short
// batch has emptied the socket, and the poller tells of whatever comes after it,
// so no call is spent on finding nothing.
func (r *batchReader) read(fd uintptr) (more bool) {
	for i := range r.used {
		h := &r.in.headers[i]
		h.Namelen, h.Control = unix.SizeofSockaddrInet6, &r.controls[i][0]
		h.SetControllen(controlSize)
	}
	n, errno := r.in.call(unix.SYS_RECVMMSG, fd, 0, batchSize)
	if errno == unix.EAGAIN {
		return false
	} else if errno != 0 {
		r.failures++
		return true
	}
	r.used, r.failures = n, 0
	batch := r.arrivals[:0]
	for i := range n {
		if h := &r.in.headers[i]; h.Flags&unix.MSG_TRUNC == 0 {
			from := wire.Addr{AddrPort: r.in.names[i].get(), Socket: r.number(destination(r.controls[i][:h.Controllen]))}
			batch = append(batch, Arrival{from, r.in.slots[i][:h.size]})
		}
	}
	r.l.receive(batch)
	return n == batchSize
}

func (r *batchReader) number(own netip.Addr) uint16 {
	number, known := r.numbers[own]
	if !known && own.IsValid() && !own.Unmap().IsMulticast() && len(r.numbers) < maxOwnAddrs {
		r.l.mu.Lock()
		defer r.l.mu.Unlock()
		number = uint16(len(r.l.sources))
		r.numbers[own], r.l.sources = number, append(r.l.sources, answerFrom(own))
	}
	return number
}
