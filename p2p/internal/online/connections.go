package online

import (
	"context"
	"time"

	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// dialTimeout only frees a hopeless attempt; the match dials again.
	dialTimeout = 10 * time.Second
	// outboxSize is many times what a match posts at once. A connection that lets
	// it fill is as good as broken, and is treated so.
	outboxSize = 256
)

// conn is a libp2p connection to another member, with a writer of its own.
type conn struct {
	*stream.Conn
	outbox chan []byte // closing it closes the connection
}

// connections is the endpoint as match.Streams. Its methods run under the lock.
type connections endpoint

func (c *connections) Dial(to wire.ID, expect wire.Identity) {
	e := (*endpoint)(c)
	if e.ctx.Err() != nil {
		return
	}
	e.tasks.Go(func() {
		ctx, cancel := context.WithTimeout(e.ctx, dialTimeout)
		defer cancel()
		dialled, err := e.streams.Dial(ctx, to, expect)
		if err == nil {
			e.adopt(dialled)
			return
		}
		e.player.Logger.Debug("cannot reach a peer", "error", err)
		e.Lock()
		defer e.Unlock()
		e.match.Disconnected(e.Now(), to)
	})
}

func (c *connections) Post(to wire.ID, message []byte) {
	open := c.conns[to]
	if open == nil {
		return
	}
	select {
	case open.outbox <- message:
	default:
		c.tasks.Go(func() { (*endpoint)(c).broken(open) })
	}
}

func (c *connections) Hangup(id wire.ID) {
	if open := c.conns[id]; open != nil {
		delete(c.conns, id)
		close(open.outbox)
	}
}

func (e *endpoint) accept() {
	for {
		accepted, err := e.streams.Accept(e.ctx)
		if err != nil {
			return
		}
		e.adopt(accepted)
	}
}

func (e *endpoint) adopt(l *stream.Conn) {
	c := &conn{Conn: l, outbox: make(chan []byte, outboxSize)}
	e.tasks.Go(c.write)
	e.Lock()
	defer e.Unlock()
	if e.ctx.Err() != nil || !e.match.Accepts(l.Remote(), l.Identity()) {
		close(c.outbox)
		return
	}
	(*connections)(e).Hangup(l.Remote())
	e.conns[l.Remote()] = c
	e.match.Connected(e.Now(), l.Remote(), l.Identity())
	e.tasks.Go(func() { e.read(c) })
}

func (c *conn) write() {
	defer c.Close() // which also ends read
	for message := range c.outbox {
		if c.Write(message) != nil {
			return
		}
	}
}

func (e *endpoint) read(c *conn) {
	defer e.broken(c)
	for {
		message, err := c.Read()
		if err != nil {
			return
		}
		e.Lock()
		if e.conns[c.Remote()] == c {
			e.match.Message(e.Now(), c.Remote(), message)
		}
		e.Unlock()
	}
}

func (e *endpoint) broken(c *conn) {
	e.Lock()
	defer e.Unlock()
	if e.conns[c.Remote()] == c {
		(*connections)(e).Hangup(c.Remote())
		e.match.Disconnected(e.Now(), c.Remote())
	}
}
