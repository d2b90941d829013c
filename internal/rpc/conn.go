package rpc

import (
	"crypto/subtle"
	"encoding/json"
	"io"
	"slices"
	"sync"
)

const (
	// MaxLineBytes holds a state of three times the largest that can be sent, so that
	// p2p gets to refuse one that is too large, and tells both games why.
	MaxLineBytes = 256 << 20
	// maxTextBytes is for all of a line but its states: the longest message in base64, or
	// the values of some thousands of entities.
	maxTextBytes = 2 << 20
)

var errLineTooLong = refuse(lineTooLong,
	"the line was skipped: it has over %d MiB, or over %d MiB apart from states; send one message a line, and states of at most 64 MiB",
	MaxLineBytes>>20, maxTextBytes>>20)

// Conn speaks JSON-RPC 2.0 for a Peer: it is handed each call as a line, and writes each answer as one.
type Conn struct {
	peer   *Peer
	failed func(error)
	fast   fastAdvance // belongs to the caller's goroutine

	writing sync.Mutex
	out     io.Writer
	line    []byte // the buffer for a fast answer
}

// NewConn returns one that writes to out, and calls failed if it cannot. Answers never interleave, but
// one that holds a state takes several writes.
func NewConn(peer *Peer, out io.Writer, failed func(error)) *Conn {
	return &Conn{peer: peer, out: out, failed: failed}
}

// Handle carries out the call in a line, which it does not keep.
func (c *Conn) Handle(line []byte) {
	if c.advanceFast(line) {
		return
	}
	call, err := decodeCall(line)
	id := call.ID
	if err != nil {
		c.write(id, nil, err)
		return
	}
	call.reply = func(result any, err error) { c.write(id, result, err) }
	c.peer.handle(call)
}

// RefuseLongLine answers a line that was skipped because it had over MaxLineBytes.
func (c *Conn) RefuseLongLine() { c.write(nil, nil, errLineTooLong) }

// advanceFast answers a line if it is an advance that fast.go can read, and that will not be refused.
func (c *Conn) advanceFast(line []byte) bool {
	p := &c.fast
	if !p.read(line) {
		return false
	}
	st, err := c.peer.stays.entered()
	if err != nil || len(st.shares) > 0 || len(p.inputs) != st.inputCount(len(p.inputs)) || !slices.Equal(p.frames, st.room.Owed()) {
		return false
	}
	if err := st.plan(p.inputs, p.frames, p.sums, nil); err != nil {
		c.write(p.id, nil, err)
	} else if result := st.answer(); result.usual() {
		c.writeFast(p.id, result)
	} else {
		c.write(p.id, result, nil)
	}
	return true
}

func (c *Conn) write(id json.RawMessage, result any, err error) {
	message := response{Version: "2.0", ID: id, Result: result}
	if err != nil {
		message.Result = nil
		message.Error = asError(err)
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := writeJSON(c.out, &message, takeState(message.Result)); err != nil {
		c.failed(err)
	}
}

func (c *Conn) writeFast(id []byte, result *advanceResult) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.line = append(append(append(c.line[:0], `{"jsonrpc":"2.0","id":`...), id...), `,"result":`...)
	c.line = append(result.appendTo(c.line), "}\n"...)
	if _, err := c.out.Write(c.line); err != nil {
		c.failed(err)
	}
}

// Authenticate reports whether a line is a call of hello with the token. If not, it writes the refusal.
// It is for the first line of a connection that anyone could have opened.
func Authenticate(line []byte, token string, out io.Writer) bool {
	c, err := decodeCall(line)
	var p helloParams
	if err == nil && c.Method == "hello" && c.decode(&p) == nil && subtle.ConstantTimeCompare([]byte(p.Token), []byte(token)) == 1 {
		return true
	}
	refusal := refuse(badToken, `the first line must be a call of hello, with the "token" that the side-car printed`)
	_ = writeJSON(out, response{Version: "2.0", ID: c.ID, Error: refusal}, nil) // the connection is about to be closed
	return false
}
