package conduit

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
)

const (
	// A poll asks for an ack that is overdue, like QUIC's probe timeout. firstPoll is that timeout until a round trip
	// has been measured.
	firstPoll = 250 * time.Millisecond
	// pollSlack allows for the scheduler's delays, on a link so steady that it shows no jitter.
	pollSlack = 5 * time.Millisecond
	// maxPollGap is the longest time between polls, and so how long the end of an outage may go unnoticed.
	maxPollGap = 250 * time.Millisecond
	// The first eagerPolls retransmit the newest chunks too. A longer silence is an outage, where that is no help.
	eagerPolls = 2
	// maxAckDelay is the longest that a receiver holds an ack back: a slow tick, and the wait for a reordered packet.
	// One that was held for longer repeats an ack that was lost.
	maxAckDelay = maxTick + maxReorderWindow
)

type sentPacket struct {
	at           time.Duration
	size, chunks int32
	tail         bool
}

// flight is the sender's record of the packets that are unacknowledged.
type flight struct {
	watermark int64
	packets   deque[sentPacket] // from watermark+1
	chunks    deque[chunkRef]   // of those packets, end to end

	withTail, withChunks int // how many of the packets have each

	ackTime clock.RTT     // from sending a packet to its ack, with the time that the receiver held that
	last    time.Duration // of the newest packet or poll
	polls   int           // since the last status
}

func (f *flight) next() int64 { return f.watermark + int64(f.packets.len) + 1 }

func (f *flight) hasRoom(share int) bool { return f.packets.len < maxInFlight && share < maxShare }

func (f *flight) count(p sentPacket, by int) {
	if p.tail {
		f.withTail += by
	}
	if p.chunks > 0 {
		f.withChunks += by
	}
}

func (f *flight) pollDue(now time.Duration) bool {
	wait := firstPoll
	if f.ackTime.Known() {
		wait = f.ackTime.Mean() + max(3*f.ackTime.Jitter(), pollSlack)
	}
	if f.polls > 0 {
		wait = min(wait<<min(f.polls-1, 6), maxPollGap)
	}
	return f.packets.len > 0 && now-f.last >= wait
}

// Hurry sends the newest chunks once more, without waiting to hear that they were lost. It does
// nothing while so many are under way that this would hold up the rest.
func (c *Conduit) Hurry(lane Lane) {
	if backlog := c.Backlog(lane); backlog > 0 && backlog <= 2*pieceSize {
		c.repeatNewest()
	}
}

// repeatNewest retransmits the last chunks sent, whose loss no later packet would reveal. That saves the round trip
// of a poll. They are struck from their old packets, so that each is acknowledged only once.
func (c *Conduit) repeatNewest() {
	chunks := &c.flight.chunks
	from := chunks.len
	for size := 0; from > max(0, chunks.len-maxChunks) && size <= pieceSize; {
		from--
		size += int(chunks.at(from).size)
	}
	for i := from; i < chunks.len; i++ {
		c.repeat(*chunks.at(i))
		*chunks.at(i) = chunkRef{}
	}
}

func (c *Conduit) repeat(r chunkRef) {
	switch {
	case r.number == 0:
	case r.credit:
		c.in.lanes[r.lane].creditDue = true
	case c.out.find(r) != nil:
		c.out.lanes[r.lane].resend.push(r)
	}
}

// settle takes an ack: it measures the round trip, and acts on each status that is new.
func (c *Conduit) settle(now time.Duration, p ack) {
	f := &c.flight
	if p.last <= f.watermark {
		return
	}
	if p.timed > f.watermark && p.held < maxHeld {
		took := now - f.packets.at(int(p.timed-f.watermark-1)).at
		trip := max(took-p.held, 0)
		c.rtt.Add(trip)
		c.congestion.timed(p.timed, trip)
		if p.held <= maxAckDelay && (f.polls <= 1 || !f.ackTime.Known()) {
			f.ackTime.Add(took)
		} else {
			f.ackTime.Add(trip)
		}
	}
	f.polls = 0
	for seq := p.first - 1; seq < p.last; {
		v, n := readRun(&p.runs)
		for seq += n; f.watermark < seq; {
			c.settleOldest(now, v)
		}
	}
	if !c.limit.given {
		c.congestion.review(now, f.next(), c.budget.tick)
	}
}

func (c *Conduit) settleOldest(now time.Duration, v status) {
	f := &c.flight
	p := f.packets.pop()
	f.watermark++
	f.count(p, -1)
	for range p.chunks {
		if r := f.chunks.pop(); v == lost {
			c.repeat(r)
		} else {
			c.out.acknowledge(r)
		}
	}
	if v == lost {
		c.stats.PacketsLost++
	}
	c.congestion.settled(now, f.watermark, int(p.size), v == lost)
	if p.tail {
		c.outcome(uint32(f.watermark), v == kept)
	}
}
