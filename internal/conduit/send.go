package conduit

import (
	"encoding/binary"
	"time"
)

// building is the packet between Begin and Finish.
type building struct {
	size       int // before the tail
	chunks     int
	chunkBytes int
	lastChunk  int // where it starts
}

// Allowance is how many bytes tails may use now. A tail may overdraw it while it
// is above 0; the debt is paid from the ticks that follow.
func (c *Conduit) Allowance(now time.Duration) int {
	c.budget.refill(now, c.congestion.rate)
	if !c.flight.hasRoom(c.flight.withTail) {
		return 0
	}
	return max(min(int(c.budget.tails), c.limit.room), 0)
}

// Begin starts a packet, to which the caller may append a tail up to its capacity.
// The next Begin reuses the bytes. Chunks go first, and may leave too little room:
// then Finish the packet as it is, and Begin another. With wantTail, the packet
// is likely to go in any case, and so may repeat an acknowledgement.
func (c *Conduit) Begin(now time.Duration, wantTail bool) (packet []byte, seq uint32) {
	c.abandon()
	c.budget.refill(now, c.congestion.rate)
	f, acks := &c.flight, &c.acks
	if now-c.busy > trimAfter {
		c.busy = now
		c.trim()
	}
	packet = appendHeader(c.buffer[:0], f.next(), f.watermark)
	acks.close(now)
	if acks.owed || wantTail && acks.final > acks.watermark && now-acks.ackedAt > c.budget.tick/2 {
		ack := acks.write(now, &c.bits)
		packet[0] |= hasAck
		packet = append(binary.AppendUvarint(packet, uint64(len(ack))), ack...)
	}
	if f.pollDue(now) {
		packet[0] |= isPoll
		if f.polls < eagerPolls {
			c.repeatNewest()
		}
	}
	if f.hasRoom(f.withChunks) {
		packet = c.appendCredits(packet)
		if !wantTail || !c.limit.tailsFirst() {
			packet = c.appendMessages(packet)
		}
	}
	c.building.size = len(packet)
	return packet, uint32(f.next())
}

// abandon takes back the chunks of a packet that was never finished.
func (c *Conduit) abandon() {
	chunks := &c.flight.chunks
	for ; c.building.chunks > 0; c.building.chunks-- {
		chunks.len--
		c.repeat(*chunks.at(chunks.len))
	}
	c.building = building{}
}

func (c *Conduit) appendCredits(packet []byte) []byte {
	for lane := range Unreliable {
		if in := &c.in.lanes[lane]; in.creditDue {
			packet, _ = c.appendChunk(packet, &chunk{lane: lane, credit: true, number: in.taken})
			in.creditDue = false
		}
	}
	return packet
}

// appendMessages gives the lanes a chunk each in turn.
func (c *Conduit) appendMessages(packet []byte) []byte {
	o := &c.out
	for idle := Lane(0); idle < lanes && c.building.chunks < maxChunks && min(c.budget.chunks, float64(c.limit.room)) > float64(c.building.chunkBytes); {
		if k, ok := o.peek(o.turn); !ok {
			idle++
		} else if longer, fits := c.appendChunk(packet, &k); fits {
			o.advance(o.turn)
			packet, idle = longer, 0
		} else {
			break // it opens the next packet, so small chunks cannot starve large ones
		}
		o.turn = (o.turn + 1) % lanes
	}
	return packet
}

func (c *Conduit) appendChunk(packet []byte, k *chunk) (_ []byte, fits bool) {
	var space [32]byte
	head := k.appendHead(space[:0])
	size := len(head) + len(k.piece)
	if len(packet)+size > MaxPacket {
		return packet, false
	}
	d := &c.building
	packet[0] |= hasChunks
	if d.chunks > 0 {
		packet[d.lastChunk] |= hasNext
	}
	d.lastChunk = len(packet)
	d.chunks++
	d.chunkBytes += size
	r := chunkRef{number: k.number, index: uint16(k.index), size: uint16(len(k.piece)), lane: k.lane, credit: k.credit}
	if k.lane == Unreliable {
		r = chunkRef{}
	}
	c.flight.chunks.push(r)
	return append(append(packet, head...), k.piece...), true
}

// Finish takes what Begin returned, with any tail, and reports whether to send it.
// Only a packet that is sent with chunks or a tail uses up its seq. A tail added
// when Allowance was 0 may be refused: Finish is then false, and no Outcome follows.
func (c *Conduit) Finish(now time.Duration, packet []byte) (send bool) {
	d, f := c.building, &c.flight
	if d.size == 0 || len(packet) < d.size || len(packet) > MaxPacket {
		return false
	}
	c.building = building{}
	p := sentPacket{at: now, size: int32(len(packet)), chunks: int32(d.chunks), tail: len(packet) > d.size}
	poll, ack := packet[0]&isPoll != 0, packet[0]&hasAck != 0
	switch {
	case p.tail && f.packets.len == maxInFlight:
		return false
	case p.tail || p.chunks > 0:
		f.packets.push(p)
		f.count(p, 1)
		f.last = now
		c.budget.spend(len(packet), d.chunkBytes, p.tail)
		c.limit.spend(len(packet), d.chunkBytes, len(packet)-d.size)
	case !poll && !c.acks.owed:
		return false
	}
	if poll {
		f.polls++
		f.last = now
	}
	if ack {
		c.acks.owed, c.acks.ackedAt = false, now
	}
	c.busy = now
	c.stats.BytesSent += uint64(len(packet))
	return true
}
