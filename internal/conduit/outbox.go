package conduit

import "fmt"

// chunkRef names a chunk that may have to be retransmitted; the zero value names none. A piece has only one at a
// time, in flight or waiting to be resent, and so is acknowledged only once.
type chunkRef struct {
	number      uint64
	index, size uint16
	lane        Lane
	credit      bool
}

type outgoing struct {
	stored  []byte
	size    int // before compression
	unacked int // bytes of stored
}

type outLane struct {
	released uint64          // messages taken at the far end; on Unreliable, sent
	messages deque[outgoing] // from released+1
	sent     uint64          // messages whose every piece has gone once
	index    int             // of the next piece to send, of the message after those
	resend   deque[chunkRef]
	backlog  int
}

// outbox holds messages from Queue until the far end has taken them.
type outbox struct {
	lanes [lanes]outLane
	held  usage
	turn  Lane
}

// Queue copies a message to send, and returns its number on the lane, from 1.
func (c *Conduit) Queue(lane Lane, message []byte) (number uint64, err error) {
	if len(message) > MaxMessage {
		return 0, fmt.Errorf("%w: %d bytes; split it into parts of at most %d", ErrTooLarge, len(message), MaxMessage)
	}
	if !c.CanQueue(lane, len(message)) {
		return 0, ErrFull
	}
	l, stored := &c.out.lanes[lane], deflate(message)
	c.used = true
	c.out.held.charge(lane, len(message))
	l.messages.push(outgoing{stored: stored, size: len(message), unacked: len(stored)})
	l.backlog += len(stored)
	return l.released + uint64(l.messages.len), nil
}

// CanQueue reports whether Queue would take a message of this size.
func (c *Conduit) CanQueue(lane Lane, size int) bool {
	return size <= MaxMessage && c.out.held.admits(lane, size)
}

// Backlog is the bytes, after compression, that are not yet acknowledged; on
// Unreliable, not yet sent.
func (c *Conduit) Backlog(lane Lane) int { return c.out.lanes[lane].backlog }

// Delivered is the number up to which the far end has popped every message. On
// Unreliable it says only how many have left.
func (c *Conduit) Delivered(lane Lane) uint64 { return c.out.lanes[lane].released }

// find returns the message that a chunk is a piece of, or nil if that has been released.
func (o *outbox) find(r chunkRef) *outgoing {
	l := &o.lanes[r.lane]
	if r.credit || r.number <= l.released {
		return nil
	}
	return l.messages.at(int(r.number - l.released - 1))
}

// peek returns the chunk that a lane would send next.
func (o *outbox) peek(lane Lane) (chunk, bool) {
	l := &o.lanes[lane]
	for l.resend.len > 0 && o.find(*l.resend.at(0)) == nil {
		l.resend.pop()
	}
	r := chunkRef{lane: lane, number: l.sent + 1, index: uint16(l.index)}
	if l.resend.len > 0 {
		r = *l.resend.at(0)
	} else if l.sent == l.released+uint64(l.messages.len) {
		return chunk{}, false
	}
	m, index := o.find(r), int(r.index)
	piece := m.stored[index*pieceSize:][:pieceLen(len(m.stored), index)]
	return chunk{lane: lane, number: r.number, size: m.size, stored: len(m.stored), index: index, piece: piece}, true
}

// advance moves past the chunk that peek has just returned.
func (o *outbox) advance(lane Lane) {
	l := &o.lanes[lane]
	if l.resend.len > 0 {
		l.resend.pop()
		return
	}
	r := chunkRef{lane: lane, number: l.sent + 1}
	stored := len(o.find(r).stored)
	r.size = uint16(pieceLen(stored, l.index))
	l.index++
	if l.index == pieces(stored) {
		l.sent++
		l.index = 0
	}
	if lane == Unreliable {
		o.acknowledge(r)
		o.drop(lane, l.sent)
	}
}

func (o *outbox) acknowledge(r chunkRef) {
	if m := o.find(r); m != nil {
		m.unacked -= int(r.size)
		o.lanes[r.lane].backlog -= int(r.size)
	}
}

// release frees the messages that a credit covers.
func (o *outbox) release(lane Lane, through uint64) error {
	if through > o.lanes[lane].sent {
		return errHistory
	}
	o.drop(lane, through)
	return nil
}

func (o *outbox) drop(lane Lane, through uint64) {
	for l := &o.lanes[lane]; l.released < through; l.released++ {
		m := l.messages.pop()
		l.backlog -= m.unacked
		o.held.refund(lane, m.size)
	}
}
