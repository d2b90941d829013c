package stream

import (
	"context"
	"time"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// dialTimeout only frees a hopeless attempt. The handler may dial again.
	dialTimeout = 10 * time.Second
	// outboxSize is many times what a match posts at once. A connection that lets
	// it fill is as good as broken, and is treated so.
	outboxSize = 256
)

// Async is Streams for code that must not block: a wire.Dialer whose connections each have a goroutine to
// read and one to write. It and its connections are called under the lock that Locked takes.
type Async struct {
	*Streams
	Handler wire.ConnHandler
	// Locked makes a call of the Handler under the owner's lock, and gives it the time.
	Locked func(call func(now time.Duration))

	tasks guard.Group
}

// asyncConn is a wire.Conn.
type asyncConn struct {
	remote       wire.ID
	outbox       chan []byte // closing it closes the connection
	open, closed bool
	life         context.Context
	abort        context.CancelFunc
}

// Dial implements wire.Dialer.
func (a *Async) Dial(to wire.ID, expect wire.Identity) wire.Conn {
	return a.begin(to, func(ctx context.Context) (*Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		return a.Streams.Dial(ctx, to, expect)
	})
}

// Listen begins to give inbound connections to the Handler, until the Streams are closed.
func (a *Async) Listen() {
	a.tasks.Go(func() {
		for {
			conn, err := a.Accept(context.Background())
			if err != nil {
				return
			}
			a.begin(conn.Remote(), func(context.Context) (*Conn, error) { return conn, nil })
		}
	})
}

// Wait waits until every connection has ended and the Handler has been told. The lock must be free.
func (a *Async) Wait() { a.tasks.Wait() }

func (a *Async) begin(remote wire.ID, connect func(context.Context) (*Conn, error)) *asyncConn {
	c := &asyncConn{remote: remote, outbox: make(chan []byte, outboxSize)}
	c.life, c.abort = context.WithCancel(context.Background())
	a.tasks.Go(func() {
		defer c.abort()
		conn, err := connect(c.life)
		if err == nil {
			err = a.serve(c, conn)
		}
		a.Locked(func(now time.Duration) { a.Handler.Closed(now, c, err) })
	})
	return c
}

// serve returns the cause of the connection's end.
func (a *Async) serve(c *asyncConn, conn *Conn) error {
	defer context.AfterFunc(c.life, conn.Abort)()
	a.tasks.Go(func() { c.write(conn) })
	a.Locked(func(now time.Duration) {
		c.open = true
		a.Handler.Opened(now, c, conn.Identity())
	})
	for {
		message, err := conn.Read()
		if err != nil {
			return err
		}
		a.Locked(func(now time.Duration) { a.Handler.Received(now, c, message) })
	}
}

func (c *asyncConn) write(conn *Conn) {
	for {
		select {
		case message, more := <-c.outbox:
			if !more || conn.Write(message) != nil {
				conn.Close()
				return
			}
		case <-c.life.Done():
			return
		}
	}
}

func (c *asyncConn) Remote() wire.ID { return c.remote }
func (c *asyncConn) Abort()          { c.abort() }

func (c *asyncConn) Post(message []byte) {
	if c.closed {
		return
	}
	select {
	case c.outbox <- message:
	default:
		c.abort()
	}
}

func (c *asyncConn) Close() {
	if !c.open {
		c.abort()
	} else if !c.closed {
		c.closed = true
		close(c.outbox)
	}
}
