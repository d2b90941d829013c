package nodeclient

import (
	"errors"
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// attemptTimeout covers a handshake and a request under heavy loss.
	attemptTimeout = 4 * time.Second
	// maxHops covers a node that fails, one that drains and one that gives way.
	maxHops = 4
	// maxRefusals is how many nodes may refuse a handshake before the attempt fails.
	maxRefusals = 3
)

// attempt is one try at a request, which follows it from node to node.
type attempt struct {
	call     *Call // nil if it restores the entry
	request  signalling.Message
	deadline time.Duration

	conn           *connection        // nil while it is between two nodes
	destination    signalling.Address // only then
	hops, refusals int
}

type connection struct {
	wire.Conn
	node     wire.Identity // zero until it is open
	welcomed bool
}

func (c *connection) is(conn wire.Conn) bool { return c != nil && c.Conn == conn }

// send makes the request, on a new connection if need be. A stale one is kept until the new one has the
// entry: if the node does still know it, the room must not lapse in between.
func (c *Client) send(now time.Duration) {
	a := c.attempt
	a.deadline, a.destination = now+attemptTimeout, signalling.Address{}
	if a.request == nil {
		a.deadline = clock.Never // a busy node would waste its time on handshakes that we had given up
	}
	if c.conn != nil && !c.stale {
		a.conn = c.conn
		c.write(now)
		return
	}
	// The node may change while we dial, so its key is checked afterwards. Nothing has been said by then.
	a.conn = &connection{Conn: c.config.Dialer.Dial(wire.Node, wire.Identity{})}
}

// Opened implements wire.ConnHandler.
func (c *Client) Opened(now time.Duration, conn wire.Conn, node wire.Identity) {
	if c.attempt == nil || !c.attempt.conn.is(conn) {
		return
	}
	if c.config.Pin != nil {
		if pin := c.config.Pin(); pin != (wire.Identity{}) && pin != node {
			c.fail(now, fmt.Errorf("%w (%w: expected %v, and %v answered)", signalling.ErrWrongNode, wire.ErrWrongIdentity, pin, node))
			return
		}
	}
	c.attempt.conn.node = node
	c.write(now)
}

// write posts the request. The first on a connection follows hard on a hello.
func (c *Client) write(now time.Duration) {
	a := c.attempt
	if a.request == nil {
		c.succeed(now, signalling.Answer{})
		return
	}
	if !a.conn.welcomed {
		h := signalling.Hello{Versions: signalling.Spoken, Game: c.config.Game, Returning: c.entry != nil}
		if c.config.Credential != nil {
			h.Credential = c.config.Credential(a.conn.node)
		}
		a.conn.Post(signalling.Encode(h))
	}
	a.conn.Post(signalling.Encode(a.request))
}

// Received implements wire.ConnHandler.
func (c *Client) Received(now time.Duration, conn wire.Conn, message []byte) {
	a := c.attempt
	if a == nil || !a.conn.is(conn) {
		return
	}
	if !a.conn.welcomed {
		switch m, _ := signalling.Decode(message); m := m.(type) {
		case signalling.Welcome:
			c.welcomed(now, m)
			return
		case signalling.Refusal:
			if c.config.OnAdmission != nil {
				c.config.OnAdmission(0, signalling.RefusalFor(string(m)))
			}
		}
	}
	answer, err := signalling.CheckAnswer(a.request, message)
	if to, moved := answer.Reply.(signalling.Moved); moved {
		c.move(now, to)
	} else if err != nil {
		c.fail(now, err)
	} else {
		c.succeed(now, answer)
	}
}

func (c *Client) welcomed(now time.Duration, w signalling.Welcome) {
	if err := signalling.CheckVersions(w.Versions); err != nil {
		c.fail(now, err)
		return
	}
	c.attempt.conn.welcomed = true
	if c.config.OnAdmission != nil {
		c.config.OnAdmission(time.Duration(max(0, min(w.Expires, int(signalling.MaxExpiry.Seconds()))))*time.Second, nil)
	}
	if w.Embedded && c.config.OnEmbedded != nil {
		c.config.OnEmbedded()
	}
	if w.Rationed {
		c.config.Logger.Warn("the node has spent this month's relay budget; only direct paths will carry a match", "reason", signalling.ErrRelayBudget.Reason)
	}
	var siblings []signalling.Address
	for _, text := range w.Siblings[:min(len(w.Siblings), signalling.MaxSiblings)] {
		if a, err := signalling.ParseAddress(text); err == nil {
			siblings = append(siblings, a)
		}
	}
	if siblings != nil && c.config.OnSiblings != nil {
		c.config.OnSiblings(siblings)
	}
}

// Closed implements wire.ConnHandler.
func (c *Client) Closed(now time.Duration, conn wire.Conn, cause error) {
	if c.conn.is(conn) {
		c.conn = nil
	}
	a := c.attempt
	switch {
	case a == nil || !a.conn.is(conn):
	case a.conn.node != (wire.Identity{}) || !errors.Is(cause, wire.ErrRefused):
		c.fail(now, fmt.Errorf("%w (%w)", signalling.ErrUnreachable, cause))
	// A node refuses a handshake when it is full, and also in the moment that it stops.
	case a.refusals+1 < maxRefusals && c.tryAnother():
		a.refusals++
		c.send(now)
	default:
		c.fail(now, signalling.ErrNodeFull)
	}
}

func (c *Client) succeed(now time.Duration, answer signalling.Answer) {
	a := c.attempt
	if c.conn != a.conn {
		c.drop(c.conn)
	}
	c.conn, c.stale = a.conn, false
	if a.request != nil && answer.Reply == nil && answer.Ticket != c.ticket {
		// A new ticket answers every Renew so far.
		c.ticket = answer.Ticket
		c.settledAt = now + SettleTime
		c.renew = false
		if c.config.OnTicket != nil {
			c.config.OnTicket(c.ticket)
		}
	}
	c.finish(now, answer, nil)
}

// fail keeps only a connection that has merely refused this one request. After a refused hello, for
// whatever reason, a connection is out of step: the request's answer is still to come.
func (c *Client) fail(now time.Duration, err error) {
	conn := c.attempt.conn
	broken := errors.Is(err, signalling.ErrUnreachable) || errors.Is(err, signalling.ErrForgedHost) || signalling.EndsConnection(err)
	if conn != nil && (conn != c.conn || !conn.welcomed || broken) {
		c.drop(conn)
	}
	c.finish(now, signalling.Answer{}, err)
}

// drop aborts a connection, unless it is nil.
func (c *Client) drop(conn *connection) {
	if conn != nil {
		conn.Abort()
	}
	if conn == c.conn {
		c.conn = nil
	}
}

func (c *Client) move(now time.Duration, to signalling.Moved) {
	a := c.attempt
	c.drop(a.conn)
	c.drop(c.conn)
	node, err := signalling.ParseAddress(to.Node)
	if err != nil || c.config.OnMoved == nil {
		c.fail(now, signalling.ErrBadMessage)
		return
	}
	a.conn, a.destination = nil, node
	c.config.OnMoved(node)
}

// MovingTo reports whether the client still waits to be moved to a node that OnMoved has named.
func (c *Client) MovingTo(node signalling.Address) bool {
	return c.attempt != nil && c.attempt.destination == node
}

// Moved says that the node for which MovingTo holds is the present one now, or why it cannot be.
func (c *Client) Moved(now time.Duration, err error) {
	if err != nil {
		c.fail(now, fmt.Errorf("%w (%w)", signalling.ErrUnreachable, err))
		return
	}
	c.hop(now)
}

// hop repeats the request at the node that has become the present one.
func (c *Client) hop(now time.Duration) {
	a := c.attempt
	a.hops++
	if a.hops == maxHops {
		c.fail(now, fmt.Errorf("%w (the nodes send us from one to another)", signalling.ErrUnreachable))
		return
	}
	if s, seeks := a.request.(signalling.Seek); seeks {
		s.Trip = 0 // it was to the node that we have left
		a.request = s
	}
	c.send(now)
}
