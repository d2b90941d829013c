package conduit

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
)

const (
	// firstProd stands in for the round trip until one has been measured.
	firstProd = 250 * time.Millisecond
	// prodSlack covers the scheduler, on a link so steady that it shows no jitter.
	prodSlack = 5 * time.Millisecond
	// maxProdGap is how long the end of an outage may go unnoticed.
	maxProdGap = 250 * time.Millisecond
	// Only the first few prods repeat chunks, and only the last few sent: more
	// silence than that is an outage.
	eagerProds  = 2
	eagerChunks = maxChunks
	// maxPromptHold is a slow tick and a gap's wait. A report that was held for
	// longer follows one that was lost.
	maxPromptHold = maxTick + maxPatience
)

type sentPacket struct {
	at           time.Duration
	size, chunks int32
	tail         bool
}

// flight is the sender's record of the packets that await a verdict.
type flight struct {
	horizon int64
	packets deque[sentPacket] // from horizon+1
	chunks  deque[ref]        // of those packets, end to end

	withTail, withChunks int // packets

	answer clock.RTT     // from a packet to its verdict, holding included
	last   time.Duration // of the newest packet or prod
	prods  int           // since the last verdict
}

func (f *flight) next() int64 { return f.horizon + int64(f.packets.len) + 1 }

func (f *flight) hasRoom(share int) bool { return f.packets.len < maxOpen && share < maxShare }

func (f *flight) count(p sentPacket, by int) {
	if p.tail {
		f.withTail += by
	}
	if p.chunks > 0 {
		f.withChunks += by
	}
}

func (f *flight) prodDue(now time.Duration) bool {
	wait := firstProd
	if f.answer.Known() {
		wait = f.answer.Mean() + max(3*f.answer.Jitter(), prodSlack)
	}
	if f.prods > 0 {
		wait = min(wait<<min(f.prods-1, 6), maxProdGap)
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

// repeatNewest sends again what no later packet can show to be lost, which saves
// the round trip of asking first. The old packets cease to answer for those chunks.
func (c *Conduit) repeatNewest() {
	chunks := &c.flight.chunks
	from := chunks.len
	for size := 0; from > max(0, chunks.len-eagerChunks) && size <= pieceSize; {
		from--
		size += int(chunks.at(from).size)
	}
	for i := from; i < chunks.len; i++ {
		c.repeat(*chunks.at(i))
		*chunks.at(i) = ref{}
	}
}

func (c *Conduit) repeat(r ref) {
	switch {
	case r.number == 0:
	case r.receipt:
		c.in.lanes[r.lane].receiptDue = true
	case c.out.find(r) != nil:
		c.out.lanes[r.lane].again.push(r)
		c.stats.ChunksRepeated++
	}
}

// settle acts on the verdicts that are news.
func (c *Conduit) settle(now time.Duration, p report) {
	f := &c.flight
	if p.last <= f.horizon {
		return
	}
	if p.timed > f.horizon && p.held < maxHeld {
		took := now - f.packets.at(int(p.timed-f.horizon-1)).at
		trip := max(took-p.held, 0)
		c.rtt.Add(trip)
		c.control.timed(p.timed, trip)
		if p.held <= maxPromptHold && (f.prods <= 1 || !f.answer.Known()) {
			f.answer.Add(took)
		} else {
			f.answer.Add(trip)
		}
	}
	f.prods = 0
	for seq := p.first - 1; seq < p.last; {
		v, n := readRun(&p.runs)
		for seq += n; f.horizon < seq; {
			c.settleOldest(now, v)
		}
	}
	c.control.review(now, f.next(), c.budget.tick)
}

func (c *Conduit) settleOldest(now time.Duration, v verdict) {
	f := &c.flight
	p := f.packets.pop()
	f.horizon++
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
	c.control.settled(now, f.horizon, int(p.size), v == lost)
	if p.tail {
		c.outcome(uint32(f.horizon), v == kept)
	}
}
