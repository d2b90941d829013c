package socket

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
)

// Where UDP is blocked, a peer and its node exchange the same datagrams on TCP:
//
//	{ [length: 2] [datagram, of at most maxFrame bytes] }
//
// That is also how a browser frames ICE and DTLS (RFC 4571), whose records may be longer than ours.
const frameHeader, maxFrame = 2, 1500

const (
	// staleAfter is how long a datagram may wait for its connection. By then a
	// newer one repeats what it says, and it would only hold that one up.
	staleAfter = 100 * time.Millisecond
	// maxQueued bytes take the first flight of a state transfer.
	maxQueued = 64 << 10
	// What the kernel has can no longer be dropped. So it is given tcpBatch
	// bytes at a time, and tcpBuffer for all that is in flight, which carries a
	// 16-player mesh over a round trip of 300 ms.
	tcpBatch  = 4 << 10
	tcpBuffer = 32 << 10
	// tcpPatience is how long the kernel may go on repeating itself. After that
	// its back-off is slower than a new connection, even if the old one recovers.
	tcpPatience = 2 * time.Second
	// tcpIdle is several of the refreshes that a member sends and its node answers.
	tcpIdle = 20 * time.Second
)

// pipe sends datagrams on a TCP connection, and drops the oldest when it falls behind.
type pipe struct {
	born  time.Time
	ready chan struct{}

	mu    sync.Mutex
	queue bytes.Buffer // { [time since born: 8] [length: 2] [datagram] }
}

const stampSize = 8

func newPipe() *pipe { return &pipe{born: time.Now(), ready: make(chan struct{}, 1)} }

func (p *pipe) send(datagram []byte) {
	if len(datagram) > wire.MaxDatagram {
		return
	}
	var head [stampSize + frameHeader]byte
	binary.BigEndian.PutUint64(head[:], uint64(time.Since(p.born)))
	binary.BigEndian.PutUint16(head[stampSize:], uint16(len(datagram)))

	p.mu.Lock()
	defer p.mu.Unlock()
	for p.queue.Len()+len(head)+len(datagram) > maxQueued {
		p.pop()
	}
	p.queue.Write(head[:])
	p.queue.Write(datagram)
	wake.Signal(p.ready)
}

// pop returns the oldest frame, which is valid while the lock is held.
func (p *pipe) pop() (queued time.Duration, frame []byte) {
	queued = time.Duration(binary.BigEndian.Uint64(p.queue.Next(stampSize)))
	return queued, p.queue.Next(frameHeader + int(binary.BigEndian.Uint16(p.queue.Bytes())))
}

// take appends the next batch of frames that are still fresh.
func (p *pipe) take(batch []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	for now := time.Since(p.born); p.queue.Len() > 0 && len(batch) < tcpBatch; {
		if queued, frame := p.pop(); now-queued <= staleAfter {
			batch = append(batch, frame...)
		}
	}
	if p.queue.Len() > 0 {
		wake.Signal(p.ready)
	}
	return batch
}

// run carries datagrams both ways until the connection fails or ctx ends, and closes it.
func (p *pipe) run(ctx context.Context, conn net.Conn, from wire.Addr, receive Receiver) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetNoDelay(true)
		_ = tcp.SetWriteBuffer(tcpBuffer)
		control(tcp, tuneTCP)
	}
	ctx, stop := context.WithCancel(ctx)
	var halves guard.Group
	halves.Go(func() { defer stop(); p.write(ctx, conn) })
	halves.Go(func() {
		defer stop()
		readFrames(conn, func(datagram []byte) { receive(from, datagram) })
	})
	<-ctx.Done()
	_ = conn.Close()
	halves.Wait()
}

func (p *pipe) write(ctx context.Context, conn net.Conn) {
	for batch := []byte(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-p.ready:
		}
		batch = p.take(batch[:0])
		if len(batch) == 0 {
			continue
		}
		_ = conn.SetWriteDeadline(time.Now().Add(tcpIdle))
		if _, err := conn.Write(batch); err != nil {
			return
		}
	}
}

// readFrames returns at the first error, or at a length that no datagram has.
func readFrames(r deadlineReader, receive func(datagram []byte)) {
	in := bufio.NewReaderSize(r, tcpBatch)
	for {
		// The limit is for a whole frame, so a trickle does not hold a connection.
		_ = r.SetReadDeadline(time.Now().Add(tcpIdle))
		head, err := in.Peek(frameHeader)
		if err != nil {
			return
		}
		size := frameHeader + int(binary.BigEndian.Uint16(head))
		if size > frameHeader+maxFrame {
			return
		}
		frame, err := in.Peek(size)
		if err != nil {
			return
		}
		receive(frame[frameHeader:size:size])
		_, _ = in.Discard(size) // it is buffered
	}
}

type deadlineReader interface {
	io.Reader
	SetReadDeadline(time.Time) error
}

// control calls f with a socket's descriptor, unless the socket is closed.
func control(conn syscall.Conn, f func(fd uintptr)) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(f)
	}
}
