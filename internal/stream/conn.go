package stream

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
)

// A connection has one stream, on which each side writes
//
//	{ [length: 4] [message] }
//
// The dialler begins with the opening, as QUIC shows no stream until it has
// data. The end of the stream is a goodbye, and is acknowledged by closing the
// connection: to close it unasked would discard what the other has not yet read.
const (
	opening    = "\x00"
	lengthSize = 4
)

const (
	// closeTimeout lets a goodbye be sent again once or twice on a slow path,
	// and is how long a player who quits waits for a peer that is gone.
	closeTimeout = time.Second
	// A write fails when writeChunk bytes find no room for writeTimeout, which
	// outlasts any outage that a match does by default.
	writeTimeout = 10 * time.Second
	writeChunk   = 16 << 10
	// maxUnread is how many messages are taken from QUIC ahead of Read, if
	// together they are shorter than the longest message.
	maxUnread = 64
)

var (
	// ErrClosed means that one side or the other ended the connection.
	ErrClosed = errors.New("connection closed")
	// ErrTimeout means that the other side does not answer, or does not read.
	ErrTimeout = errors.New("no answer")
	// ErrTooLong means that a message is over the limit.
	ErrTooLong = errors.New("message too long")
)

// Conn carries messages, reliably and in order, to and from one identity.
type Conn struct {
	endpoint *endpoint
	raw      session
	stream   *quic.Stream
	addr     wire.Addr // at the handshake

	unread      chan []byte // closed when no more will come
	unreadBytes atomic.Int64
	room        chan struct{} // Read has taken a message
	writing     chan struct{} // a lock that Close can give up waiting for
	done        chan struct{}

	endOnce sync.Once
	ended   chan struct{}
	cause   error // set before ended is closed
}

func newConn(e *endpoint, raw session, stream *quic.Stream) *Conn {
	return &Conn{
		endpoint: e,
		raw:      raw,
		stream:   stream,
		addr:     fromUDP(raw.RemoteAddr()),
		unread:   make(chan []byte, maxUnread),
		room:     make(chan struct{}, 1),
		writing:  make(chan struct{}, 1),
		done:     make(chan struct{}),
		ended:    make(chan struct{}),
	}
}

// Remote returns the member, or the node, at the far end. It has no meaning on
// a Server's connection.
func (c *Conn) Remote() wire.ID { return idOf(c.addr) }

// Source returns the IPv4 address or IPv6 /64 from which a Server's connection was made.
func (c *Conn) Source() netip.Prefix { return wire.SourceOf(c.addr.AddrPort.Addr()) }

// Identity returns the key that the far end has proved it holds.
func (c *Conn) Identity() wire.Identity { return c.raw.identity }

// Read waits for the next message, which the caller then owns. After the last
// it fails with ErrClosed, ErrTimeout, or ErrTooLong if the other side broke the limit.
func (c *Conn) Read() ([]byte, error) {
	msg, ok := <-c.unread
	if !ok {
		return nil, c.cause
	}
	c.unreadBytes.Add(-int64(len(msg)))
	wake.Signal(c.room)
	return msg, nil
}

// receive reads ahead of Read, so that a goodbye is acknowledged at once.
func (c *Conn) receive() {
	defer close(c.done)
	defer close(c.unread)
	for {
		msg, err := readMessage(c.stream, c.endpoint.role.maxMessage)
		if err != nil {
			c.fail(explain(err))
			return
		}
		if c.awaitRoom() {
			c.unreadBytes.Add(int64(len(msg)))
			c.unread <- msg
		}
	}
}

// awaitRoom reports false if the connection ends first.
func (c *Conn) awaitRoom() bool {
	alive := c.raw.Context()
	for len(c.unread) == cap(c.unread) || c.unreadBytes.Load() > int64(c.endpoint.role.maxMessage) {
		select {
		case <-c.room:
		case <-c.ended:
			return false
		case <-alive.Done():
			c.end(explain(context.Cause(alive)))
		}
	}
	return !wake.Closed(c.ended)
}

func readMessage(r io.Reader, limit int) ([]byte, error) {
	var prefix [lengthSize]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(prefix[:])
	if int64(length) > int64(limit) {
		return nil, fmt.Errorf("%w: the other side sent %d bytes, and the limit is %d", ErrTooLong, length, limit)
	}
	msg := make([]byte, length)
	_, err := io.ReadFull(r, msg)
	return msg, err
}

// Write sends a message, and waits if it is long or the other side is behind.
// ErrTooLong leaves the connection as it was; any other error ends it.
func (c *Conn) Write(msg []byte) error {
	if limit := c.endpoint.role.maxMessage; len(msg) > limit {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLong, len(msg), limit)
	}
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, lengthSize+len(msg)), uint32(len(msg)))
	frame = append(frame, msg...)

	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	if wake.Closed(c.ended) {
		return c.cause
	}
	for chunk := range slices.Chunk(frame, writeChunk) {
		_ = c.stream.SetWriteDeadline(time.Now().Add(writeTimeout)) // never fails
		if _, err := c.stream.Write(chunk); err != nil {
			c.fail(explain(err))
			return c.cause
		}
	}
	return nil
}

// Close ends the connection once the other side has what was written, or after
// a second.
func (c *Conn) Close() {
	c.end(ErrClosed)
	c.endpoint.hurry(c)
	patience := time.AfterFunc(closeTimeout, c.Abort)
	defer patience.Stop()
	select {
	case c.writing <- struct{}{}:
		_ = c.stream.Close() // fails only if the connection is over anyway
		<-c.writing
	case <-c.done:
	}
	<-c.done
}

// Abort ends the connection at once. What was written may be lost.
func (c *Conn) Abort() { c.fail(ErrClosed) }

func (c *Conn) fail(cause error) {
	c.end(cause)
	c.endpoint.hurry(c)
	c.raw.close()
}

// end keeps the first cause.
func (c *Conn) end(cause error) {
	c.endOnce.Do(func() {
		c.cause = cause
		close(c.ended)
	})
}

// explain turns an error of QUIC's into one of ours. It quotes the original,
// which may carry the other side's words.
func explain(err error) error {
	if errors.Is(err, ErrTooLong) {
		return err
	}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		return ErrTimeout
	}
	if e, ok := errors.AsType[*quic.TransportError](err); ok {
		if e.ErrorCode == quic.ConnectionRefused {
			return wire.ErrRefused
		}
		return fmt.Errorf("%w: %.200q", ErrClosed, e.Error())
	}
	return ErrClosed
}
