package conduit

import (
	"fmt"
	"time"
)

// Arrival is what a packet holds for the caller. It is zero unless there is a Tail.
type Arrival struct {
	Seq       uint32
	Watermark uint32 // the sender had had every Outcome up to here when it began the packet
	Tail      []byte // points into the packet; nil if the packet is a duplicate, or has been declared lost
}

var (
	errSyntax  = fmt.Errorf("%w: it cannot be parsed", ErrMalformed)
	errHistory = fmt.Errorf("%w: it speaks of what was never sent", ErrMalformed)
	errPiece   = fmt.Errorf("%w: the pieces of a message disagree on its size", ErrMalformed)

	// ErrExcessive is an ErrMalformed that neither a stale packet nor a later release can cause.
	ErrExcessive = fmt.Errorf("%w: it asks for too much memory", ErrMalformed)
	errOverrun   = fmt.Errorf("%w: the sender ignores back-pressure", ErrExcessive)
	errInflate   = fmt.Errorf("%w: a message does not decompress to its declared size", ErrExcessive)
)

// Receive takes a packet from the far end. Tails may come out of order.
func (c *Conduit) Receive(now time.Duration, packet []byte) (Arrival, error) {
	c.used, c.busy, c.acks.keepable = true, now, 0
	a, err := c.receive(now, packet)
	if err != nil {
		c.stats.Malformed++
	}
	return a, err
}

func (c *Conduit) receive(now time.Duration, packet []byte) (Arrival, error) {
	acks := &c.acks
	p, ok := parse(packet, acks.final)
	switch {
	case p.huge:
		return Arrival{}, ErrExcessive
	case !ok:
		return Arrival{}, errSyntax
	}
	sent, numbered := p.seq-1, len(p.chunks)+len(p.tail) > 0
	if numbered {
		sent++
	}
	if p.watermark > acks.final || sent-p.watermark > maxInFlight {
		return Arrival{}, errHistory
	}
	if p.flags&hasAck != 0 {
		r, ok := readAck(p.ack, c.flight.watermark, c.flight.next()-1)
		if !ok {
			return Arrival{}, errHistory
		}
		c.settle(now, r)
	}
	acks.advance(now, p.watermark, sent)
	acks.owed = acks.owed || p.flags&isPoll != 0
	fresh := numbered && acks.arrive(now, p.seq)
	if err := c.takeChunks(p.chunks, fresh); err != nil || !fresh || len(p.tail) == 0 {
		return Arrival{}, err
	}
	acks.keepable = p.seq
	return Arrival{Seq: uint32(p.seq), Watermark: uint32(p.watermark), Tail: p.tail}, nil
}

// takeChunks takes reliable chunks from any packet. It takes unreliable ones only from a fresh packet, one that is
// neither a duplicate nor declared lost, since nothing else would keep them from arriving twice.
func (c *Conduit) takeChunks(chunks []byte, fresh bool) (err error) {
	for r := (reader{rest: chunks}); len(r.rest) > 0 && err == nil; {
		switch k, _ := r.chunk(); {
		case k.credit:
			err = c.out.release(k.lane, k.number)
		case k.lane != Unreliable:
			err = c.in.takeReliable(&k)
		case fresh:
			err = c.in.takeUnreliable(&k)
		}
	}
	return err
}

// Keep says that the tail just received was usable. After another Receive or a
// Begin it does nothing, and the sender is told that the tail was lost.
func (c *Conduit) Keep(seq uint32) {
	if acks := &c.acks; acks.keepable != 0 && uint32(acks.keepable) == seq {
		acks.entry(acks.keepable).status = kept
	}
}
