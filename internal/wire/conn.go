package wire

import (
	"errors"
	"time"
)

// Why a dial may fail, though the other side answers.
var (
	// ErrWrongIdentity means that another key answered than the one expected.
	ErrWrongIdentity = errors.New("wrong identity")
	// ErrRefused means that the other side is closing, or has all the connections it
	// takes, in all or from this address.
	ErrRefused = errors.New("connection refused: the other side is closing, or has too many; try again later")
)

// Conn carries messages, reliably and in order, to a member or the node. It is how pure code sees a
// connection, real or simulated: no method blocks or calls back, and what happens goes to a ConnHandler.
type Conn interface {
	Remote() ID
	// Post keeps a message until it has been sent. A connection that falls far behind breaks.
	Post(message []byte)
	// Close ends the connection once what was posted has gone. Abort ends it at once.
	Close()
	Abort()
}

// Dialer begins connections. The far end must hold the key of expect, unless that is zero. Dial neither
// blocks nor calls back, and gives up by itself after about 10 s.
type Dialer interface {
	Dial(to ID, expect Identity) Conn
}

// ConnHandler is told what becomes of connections, whichever side has dialled, in one call at a time.
type ConnHandler interface {
	// Opened gives the key that the far end has proved it holds.
	Opened(now time.Duration, c Conn, identity Identity)
	// Received hands a message over for good.
	Received(now time.Duration, c Conn, message []byte)
	// Closed comes once for each connection and last, also after a failed dial, Close or Abort.
	Closed(now time.Duration, c Conn, cause error)
}
