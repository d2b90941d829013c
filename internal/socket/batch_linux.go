package socket

import (
	"errors"
	"net/netip"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// maxOwnAddrs is how many of the machine's addresses a node tells apart.
	maxOwnAddrs = 1024
	// controlSize is room for the one control message that is asked for.
	controlSize = 64
	// After a wait of less than busyGap, datagrams gather for gatherFor, until none has come in that time.
	busyGap, gatherFor = 100 * time.Microsecond, 250 * time.Microsecond
	// lingerFor is as long as the runtime lets a goroutine run before it preempts it.
	lingerFor = 10 * time.Millisecond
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
	busy     bool
	alone    bool // Go has one processor
}

// reader readies the socket, and returns a function that reads until it is closed.
func (l *Listener) reader() (func(), error) {
	if l.LocalAddr().Addr().IsUnspecified() {
		askForDestinations(l.udp.conn)
	}
	if err := l.udp.leavePoller(); err != nil {
		return nil, err
	}
	r := &batchReader{l: l, in: newMessages(), used: batchSize, numbers: map[netip.Addr]uint16{}, alone: runtime.GOMAXPROCS(0) == 1}
	read := r.read
	return func() {
		for l.udp.writer.raw.Control(read) == nil {
			if r.failures > maxReadFailures {
				time.Sleep(readPause)
			}
		}
	}, nil
}

// leavePoller swaps the socket's descriptor for one that blocks. Go's poller would wake a thread
// for every datagram, even while the reader lets them gather.
func (u *udpSocket) leavePoller() (err error) {
	var copied int
	control(u.conn, func(fd uintptr) { copied, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err != nil {
		return err
	}
	err = errors.Join(u.conn.Close(), unix.SetNonblock(copied, false))
	file := os.NewFile(uintptr(copied), "udp")
	u.writer.raw, _ = file.SyscallConn() // fails only for a nil file
	u.release = func() {
		// That wakes the reader, though it reports that the socket is not connected.
		control(file, func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RD) })
		_ = file.Close() // fails only if it is closed already
	}
	return err
}

// await returns the number of datagrams that have come. While they come thick and fast it lets
// them gather, since being woken costs more than forwarding one.
func (r *batchReader) await(fd uintptr) (int, unix.Errno) {
	if r.busy {
		if r.used < batchSize {
			nap(gatherFor)
		}
		if r.alone { // the nap has kept the only processor
			runtime.Gosched()
		}
		n, errno := r.in.call(unix.SYS_RECVMMSG, fd, 0, batchSize)
		r.busy = errno == 0
		if errno != unix.EAGAIN {
			return n, errno
		}
	}
	start := time.Now()
	n, errno := r.next(fd)
	r.busy = time.Since(start) < busyGap
	return n, errno
}

// next waits for a datagram. For a while it keeps its processor, if Go has another: each time that one is given up,
// the runtime's monitor thread goes back to polling every 20 µs.
func (r *batchReader) next(fd uintptr) (int, unix.Errno) {
	if !r.alone && readable(fd, lingerFor) {
		if n, errno := r.in.call(unix.SYS_RECVMMSG, fd, 0, batchSize); errno != unix.EAGAIN {
			return n, errno
		}
	}
	return r.in.wait(fd)
}

// read passes on one batch.
func (r *batchReader) read(fd uintptr) {
	for i := range r.used {
		h := &r.in.headers[i]
		h.Namelen, h.Control = unix.SizeofSockaddrInet6, &r.controls[i][0]
		h.SetControllen(controlSize)
	}
	n, errno := r.await(fd)
	if errno != 0 {
		r.failures++
		return
	}
	r.used, r.failures = n, 0
	batch := r.arrivals[:0]
	for i := range n {
		if h := &r.in.headers[i]; h.Flags&unix.MSG_TRUNC == 0 && h.Namelen > 0 {
			from := wire.Addr{AddrPort: r.in.names[i].get(), Socket: r.number(destination(r.controls[i][:h.Controllen]))}
			batch = append(batch, Arrival{from, r.in.slots[i][:h.size]})
		}
	}
	r.l.receive(batch)
}

func (r *batchReader) number(own netip.Addr) uint16 {
	number, known := r.numbers[own]
	if !known && own.IsValid() && !own.Unmap().IsMulticast() && len(r.numbers) < maxOwnAddrs {
		r.l.mu.Lock()
		defer r.l.mu.Unlock()
		number = uint16(len(r.l.sources))
		r.numbers[own] = number
		r.l.sources = append(r.l.sources, answerFrom(own))
	}
	return number
}
